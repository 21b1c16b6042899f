"""Finding the runs of time phrases in a text, and telling them from words about the work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from rota.schedules.sentences.phrases import PHRASES
from rota.schedules.sentences.phrases.table import Phrase
from rota.schedules.sentences.said import Said
from rota.schedules.sentences.vocabulary import CLEAR_TIME

_QUOTED = re.compile(
    r'"[^"\n]{0,500}"|“[^”\n]{0,500}”|`[^`\n]{0,500}`|(?<!\w)\'[^\'\n]{0,500}\'(?!\w)|\w{1,9}://\S+'
)
_WORD_START = re.compile(r"(?<![\w/:.$#'-])[\w@]")
_JOINER = re.compile(r"[ ,()]{0,4}(?:(?:and|&|but only|then) )?")
# Such a word marks a phrase as saying when. Without one, "daily" or "Monday" may describe a noun.
_MARKED = re.compile(r"(?:every|each|except|on|at|once|twice|only|in|from|between|this|next)\b|@")
_ABOUT_THE_WORK = re.compile(
    r"\b(?:the|an?|my|our|your|their|his|her|its|last|past|for|from|since|of|by|due|about|before"
    r"|after|with|than|all|any|top|new) $"
)
_CONNECTIVE = re.compile(r" ?(?:$|[^\w ]|(?:and|to|then|if|unless|so|with|for|please|by|via)\b)")
_LEAD_IN = re.compile(
    r"[\W_]*(?:(?:please|hi|hey|ok|run|repeat|schedule|remind (?:me|us))\W+){0,3}"
)


@dataclass(frozen=True)
class Found:
    phrase: Phrase
    match: re.Match[str]

    @property
    def is_marked(self) -> bool:
        return bool(_MARKED.match(self.match[0]))


@dataclass(frozen=True)
class Clause:
    """Phrases that stand next to each other."""

    phrases: tuple[Found, ...]

    @property
    def start(self) -> int:
        return self.phrases[0].match.start()

    @property
    def end(self) -> int:
        return self.phrases[-1].match.end()

    @property
    def text(self) -> str:
        return self.phrases[0].match.string

    @property
    def opens(self) -> bool:
        return self.start < 80 and bool(_LEAD_IN.fullmatch(self.text, 0, self.start))

    @property
    def closes(self) -> bool:
        return bool(re.compile(r" ?(?:[.!?;]|,? ?please\b|\)|$)").match(self.text, self.end))

    @property
    def stands_apart(self) -> bool:
        """No noun follows, as one does in "every morning meeting"."""
        return bool(_CONNECTIVE.match(self.text, self.end))

    def add_to(self, said: Said) -> Said:
        for found in self.phrases:
            found.phrase.read(said, found.match)
        return said

    def said(self, now: datetime) -> Said:
        return self.add_to(Said(now))


def plain(text: str) -> str:
    """Lower case, with quotations blanked out, and as long as `text` so that places carry over."""
    text = re.sub("[\\u2018\\u2019]", "'", text)
    text = _QUOTED.sub(lambda quoted: "\0" * len(quoted[0]), text)
    lower = "".join(char if len(char.lower()) > 1 else char.lower() for char in text)
    return re.sub(r"[\u2010-\u2015]", "-", re.sub(r"[^\S\n]", " ", lower))


def clauses_in(text: str) -> Iterator[Clause]:
    run: list[Found] = []
    position = 0
    while word := _WORD_START.search(text, position):
        matches = (Found(p, m) for p in PHRASES if (m := p.pattern.match(text, word.start())))
        found = max(matches, key=lambda each: each.match.end(), default=None)
        position = found.match.end() if found else word.end()
        if not found:
            continue
        if run and not _JOINER.fullmatch(text, run[-1].match.end(), word.start()):
            yield from _trimmed(run)
            run = []
        run.append(found)
    yield from _trimmed(run)


def _trimmed(run: list[Found]) -> Iterator[Clause]:
    """Without the phrases at either end that belong to the work."""
    repeats = any(re.match("every|each|daily|weekly|weekdays", found.match[0]) for found in run)
    first, last = 0, len(run)
    while first < last and _leads_astray(run[first], repeats):
        first += 1
    while first < last and _trails_astray(run[last - 1], repeats, run[first]):
        last -= 1
    if first < last:
        yield Clause(tuple(run[first:last]))


def _is_near_date(found: Found) -> bool:
    return bool(re.fullmatch("today|tomorrow|tonight|this .*|next .*|in .*", found.match[0]))


def _leads_astray(found: Found, repeats: bool) -> bool:
    """As in "sales in June every Monday", "what is due tomorrow" and "the weekly"."""
    if Clause((found,)).opens:
        return False
    text, start = found.match.string, found.match.start()
    if found.phrase.role == "detail" or (repeats and _is_near_date(found)):
        return True
    if re.match("(?:on )?(?:every|each|at)\\b", found.match[0]):
        return bool(re.search(r"\b(?:for|of|since|about) $", text[max(start - 8, 0) : start]))
    return bool(_ABOUT_THE_WORK.search(text, max(start - 8, 0), start))


def _trails_astray(found: Found, repeats: bool, first: Found) -> bool:
    """As in "every Monday, weekly figures", "look at 5 files" and "every day, today's"."""
    alone = Clause((found,))
    if repeats and found.phrase.role == "main" and _is_near_date(found):
        return not re.search("morning|afternoon|evening", found.match[0])
    if alone.stands_apart:
        return False
    if found is first:
        return not (
            alone.opens and re.match(rf"every|each|in |on |.*days$|at {CLEAR_TIME}", found.match[0])
        )
    gap = found.match.string[max(found.match.start() - 2, 0) : found.match.start()]
    if found.phrase.role == "detail":
        is_number = re.fullmatch(r"[0-9]+\D+[0-9]+|.* times", found.match[0])
        return "," in gap and bool(is_number or found.match[0].endswith(" time"))
    has_time = bool(re.search(CLEAR_TIME, found.match[0]))
    return not found.is_marked and not has_time and ("," in gap or not Clause((first,)).opens)
