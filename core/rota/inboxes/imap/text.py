"""An email that is over the size limit, fetched without its attachments' contents."""

from typing import Any

from rota.inboxes.contents import MAX_SOURCE_BYTES, is_text
from rota.inboxes.headers import MAX_HEADER_BYTES
from rota.inboxes.imap.wire import Client
from rota.inboxes.mime import MAX_DEPTH, MAX_PARTS, parse


def text_only(client: Client, uid: int) -> bytes | None:
    """The same tree of parts and the same headers, with only the text parts filled in."""
    # A byte more than the reader takes, so that it says when the text is cut.
    room, parts = MAX_SOURCE_BYTES + 1, 0

    def section(name: str, limit: int) -> bytes:
        answer = client.fetch([uid], [f"BODY.PEEK[{name}]<0.{limit}>"]).get(uid, {})
        return answer.get(f"BODY[{name}]<0>".encode()) or b""

    def rebuilt(structure: Any, path: list[str]) -> bytes:
        nonlocal room, parts
        number = ".".join(path)
        head = section(f"{number}.MIME" if path else "HEADER", MAX_HEADER_BYTES).rstrip()
        head += b"\r\n\r\n" if head else b"\r\n"
        if not isinstance(structure[0], list | tuple):
            wanted = room > 0 and is_text(parse(head))
            text = section(number or "TEXT", room) if wanted else b""
            room -= len(text)
            return head + text
        boundary = parse(head).headers.parameter("content-type", "boundary").encode()
        children = []
        for n, child in enumerate(structure[0] if len(path) < MAX_DEPTH else [], start=1):
            if (parts := parts + 1) <= MAX_PARTS:
                children.append(b"--%s\r\n%s\r\n" % (boundary, rebuilt(child, [*path, str(n)])))
        return head + b"".join(children) + b"--%s--\r\n" % boundary

    answer = client.fetch([uid], ["BODYSTRUCTURE"]).get(uid)
    return rebuilt(answer[b"BODYSTRUCTURE"], []) if answer else None
