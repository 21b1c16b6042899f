"""An email routine's lists of senders and subject words, taken as people type them."""

import re
import unicodedata
from typing import Annotated

from pydantic import BeforeValidator, Field

MAX_ENTRIES = 500
MAX_TYPED = 50_000

_LABEL = r"[^\W_](?:[\w-]{0,61}[^\W_])?"
_DOMAIN = re.compile(rf"(?:{_LABEL}\.)+{_LABEL}")
_SENDER_TOKEN = re.compile(r'"[^"]*"|\([^()]*\)|<[^<>]*>|[,;\n]|[^\s,;<"(]+|\S')
_WORD_TOKEN = re.compile(r'"[^"]*"|[^\s,;"]+')
# What a word processor or a CJK keyboard types in place of a quote or a comma.
_PLAIN_MARKS = str.maketrans("\u201c\u201d\u201e\u3001\r", '""",\n', "\ufeff\u200b")


def sender_matches(address: str, senders: list[str]) -> bool:
    """Whether the address is listed, or is at a listed domain or one of its subdomains."""
    local, at, domain = address.rpartition("@")
    if not at or _is_disguised(domain):
        return False
    domain = ascii_domain(domain)
    return any(
        sender in (f"{local}@{domain}", domain) or domain.endswith(f".{sender}")
        for sender in senders
    )


def subject_matches(subject: str, words: list[str]) -> bool:
    """Whether the subject holds any of the words or quoted phrases, in any letter case."""
    subject = _folded(subject)
    return any(_folded(word.strip('"')) in subject for word in words)


def ascii_domain(domain: str) -> str:
    """One spelling for a domain that can be written in Unicode or in Punycode."""
    try:
        return domain.encode("idna").decode().lower()
    except UnicodeError:
        return domain.lower()


def _is_disguised(domain: str) -> bool:
    """IDNA folds wide letters and drops invisible ones, but a provider's DMARC check may not."""
    try:
        return not domain.isascii() and domain.encode("idna").decode("idna") != domain
    except UnicodeError:
        return True


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _typed(value: object) -> list[str]:
    items = [value] if isinstance(value, str | int) else [] if value is None else value
    # YAML reads an unquoted order number as a number.
    if not isinstance(items, list | tuple) or not all(type(item) in (str, int) for item in items):
        raise ValueError("give text, or a list of texts")
    texts = [str(item) for item in items]
    if sum(map(len, texts)) > MAX_TYPED:
        raise ValueError(f"the list is longer than {MAX_TYPED:,} characters")
    texts = [unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS) for text in texts]
    if not all("".join(text.split()).isprintable() for text in texts):
        raise ValueError("the list holds a control character")
    return texts


def _sender(typed: str) -> str:
    local, _, domain = typed.strip().lower().removeprefix("mailto:").rpartition("@")
    domain = domain.removeprefix("*.").strip(".")
    if not _DOMAIN.fullmatch(domain) or re.search(r"[\s@<>]", local):
        raise ValueError(
            f"{typed!r} is neither an address (ann@example.org) nor a domain (example.org)"
        )
    return ascii_domain(domain) if local in ("", "*") else f"{local}@{ascii_domain(domain)}"


def _before_address(tokens: list[str], address: str) -> list[str]:
    """The senders among the tokens that lead up to `<address>`; the rest is its display name."""
    cut = max((i + 1 for i, token in enumerate(tokens) if token in ",;\n"), default=0)
    earlier, name = tokens[:cut], [token for token in tokens[cut:] if token[0] != '"']
    if name and earlier[-1:] == [","]:  # Outlook writes: Lee, Ann <ann@example.org>
        earlier.pop()
        while earlier and earlier[-1] not in ",;\n" and not re.search(r"@|\.\w", earlier[-1]):
            earlier.pop()
    for word in name[:-1]:
        if _DOMAIN.fullmatch(word) and not address.endswith(word.lower()):
            raise ValueError(
                f"{word!r} could be a domain or part of the name of <{address}>: "
                "put a comma after a domain, or a name in quotes"
            )
    return earlier + [word for word in name if "@" in word]


def _senders(value: object) -> list[str]:
    found: list[str] = []
    for text in _typed(value):
        pending: list[str] = []
        for token in _SENDER_TOKEN.findall(text):
            if token[0] == "<" and token[-1] == ">":
                address = _sender(token[1:-1])
                found += [*_before_address(pending, address), address]
                pending = []
            elif token[0] != "(":
                pending.append(token)
        found += pending
    return list(dict.fromkeys(_sender(each.strip("\"'")) for each in found if each not in ",;\n"))


def _subject_words(value: object) -> list[str]:
    tokens = (token for text in _typed(value) for token in _WORD_TOKEN.findall(text))
    words = (" ".join(token.strip('"').lower().split()) for token in tokens)
    # A phrase keeps its quotes, so that reading the stored list again changes nothing.
    return list(
        dict.fromkeys(f'"{word}"' if re.search("[ ,;]", word) else word for word in words if word)
    )


Senders = Annotated[
    list[str],
    Field(max_length=MAX_ENTRIES, description="Addresses, or domains with their subdomains."),
    BeforeValidator(_senders, json_schema_input_type=list[str] | str),
]
SubjectWords = Annotated[
    list[str],
    Field(max_length=MAX_ENTRIES, description='Any one must be in the subject. "Quote" a phrase.'),
    BeforeValidator(_subject_words, json_schema_input_type=list[str] | str),
]
