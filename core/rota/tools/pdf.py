"""A program that writes the text of the PDF on its standard input, up to a number of characters."""

import resource
import sys
from contextlib import suppress
from io import BytesIO

from pypdf import PdfReader

MAX_MEMORY = 2**30


def main(room: int) -> None:
    with suppress(ValueError):  # macOS refuses this limit.
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    for page in PdfReader(BytesIO(sys.stdin.buffer.read())).pages:
        text = page.extract_text() + "\n\n"
        sys.stdout.buffer.write(text[: room + 1].encode(errors="replace"))
        if (room := room - len(text)) < 0:
            return


if __name__ == "__main__":
    main(int(sys.argv[1]))
