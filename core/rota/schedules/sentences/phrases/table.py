"""A phrase is a pattern, and what it adds to what was said."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rota.schedules.sentences.said import Said
from rota.schedules.sentences.vocabulary import END

Reader = Callable[[Said, re.Match[str]], None]
# "main" can carry a schedule. "detail" only adds to one, since "in June" or "for 7 days" on its
# own is more likely about the work.
Role = Literal["main", "detail"]


@dataclass(frozen=True)
class Phrase:
    source: str
    role: Role
    read: Reader

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"(?:{self.source}){END}")


class Table(list[Phrase]):
    def phrase(self, source: str, role: Role = "main") -> Callable[[Reader], Reader]:
        def add(read: Reader) -> Reader:
            self.append(Phrase(source, role, read))
            return read

        return add
