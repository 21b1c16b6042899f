"""The text of a text or PDF document."""

import asyncio
import sys

from rota import charsets

MAX_BYTES = 20 * 2**20
MAX_CHARACTERS = 2_000_000
PDF_SECONDS = 30
# Each may take a gigabyte, and a runner that is killed for it takes every run with it.
_pdf_readers = asyncio.Semaphore(2)


class Unreadable(ValueError):
    """The message says why, to whoever gave the document."""


async def text_of(content: bytes, charset: str | None = None) -> str:
    if len(content) > MAX_BYTES:
        raise Unreadable(f"The document is larger than {MAX_BYTES // 2**20} MB.")
    if content.startswith(b"%PDF-"):
        async with _pdf_readers:
            text = await _pdf_text(content)
    else:
        text = _plain(content, charset)
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"The document has more than {MAX_CHARACTERS:,} characters. Split it.")
    if not text.strip():
        raise Unreadable("The document has no text. Scanned pages cannot be read.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _plain(content: bytes, charset: str | None) -> str:
    try:
        text = charsets.decode(content, charset or "", "strict")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise Unreadable(f"The document is neither a PDF nor text in {charset or 'UTF-8'}.")
    return text


async def _pdf_text(content: bytes) -> str:
    """In a process of its own, because a small PDF can take any amount of time and memory."""
    pipe = asyncio.subprocess.PIPE
    reader = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "rota.tools.pdf", str(MAX_CHARACTERS)),
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.DEVNULL,
    )
    try:
        text, _ = await asyncio.wait_for(reader.communicate(content), PDF_SECONDS)
    except TimeoutError:
        raise Unreadable(f"The PDF could not be read within {PDF_SECONDS} seconds.") from None
    finally:
        if reader.returncode is None:
            reader.kill()
            await reader.wait()
    if reader.returncode:
        raise Unreadable("The PDF is damaged, or needs a password.")
    return text.decode().replace("\0", "")
