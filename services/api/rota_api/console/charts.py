"""Bars by day, worked out for `macros/chart.html` to draw."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from rota_api.console import times


class Block(NamedTuple):
    """In hundredths of the chart's height, from its top."""

    tone: str
    top: float
    height: float


class Bar(NamedTuple):
    caption: str
    blocks: list[Block]


class Series(NamedTuple):
    name: str
    tone: str
    values: Mapping[date, float]

    @property
    def total(self) -> float:
        return sum(self.values.values())


class Chart(NamedTuple):
    days: Sequence[date]
    series: Sequence[Series]
    bars: list[Bar]
    scale: list[str]


def stacked(
    days: Sequence[date], series: Sequence[Series], say: Callable[[float], str], least: float
) -> Chart:
    """`least` is the lowest that the scale's top may be."""
    top = _round_up(max(least, *(sum(each.values.get(day, 0) for each in series) for day in days)))
    bars = []
    for day in days:
        shown = [(each, value) for each in series if (value := each.values.get(day))]
        blocks, edge = [], 100.0
        for each, value in shown:
            height = max(1, 100 * value / top)  # One failure among thousands still shows.
            edge -= height
            blocks.append(Block(each.tone, round(edge, 2), round(height, 2)))
        said = ", ".join(f"{each.name} {say(value)}" for each, value in shown)
        bars.append(Bar(f"{times.day(day)}: {said or 'nothing'}", blocks))
    return Chart(days, series, bars, [say(top), say(top / 2), say(0)])


def _round_up(value: float) -> float:
    """To a round number whose half is round too."""
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= value)
