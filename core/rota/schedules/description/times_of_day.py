"""A day's times in words: listed if they are few, else by their step."""

from collections.abc import Sequence
from itertools import pairwise

from rota.schedules import words
from rota.schedules.pattern import Grid, Seconds
from rota.schedules.words import clock, listed
from rota.schedules.zones import DAY

_MOST_LISTED = 6


def times_in_words(seconds: Seconds) -> str:
    times = list(seconds)
    if len(times) > 4 and times[0] == 0 and (step := _step(times, DAY)):
        return words.every_seconds(step)
    if len(times) > _MOST_LISTED and (step := _step(times)):
        return f"{words.every_seconds(step)} from {clock(times[0])} to {clock(times[-1])}"
    return f"at {listed(map(clock, times))}"


def grid_in_words(grid: Grid) -> str:
    hours, minutes, seconds = grid.hours, grid.minutes, grid.seconds
    if len(grid) <= _MOST_LISTED:
        return times_in_words(grid)
    if len(seconds) > 1 or seconds[0]:
        step = _step(seconds, 60) if seconds[0] == 0 else None
        within = words.every_seconds(step) if step else f"at second {numbers_in_words(seconds)}"
        if len(minutes) < 60 or not step:
            within += (
                f" of minute {numbers_in_words(minutes)}"
                if len(minutes) < 60
                else " of every minute"
            )
        within = within if step else f"every hour {within}"
    elif len(hours) == 24 and len(minutes) == 1 and minutes[0]:
        within = f"every hour at {words.counted(minutes[0], 'minute')} past"
    elif _step(list(grid)):
        return times_in_words(grid)
    elif len(minutes) == 1:
        return f"at {listed(map(clock, grid))}"
    elif minutes[0] == 0 and (step := _step(minutes, 60)):
        within = words.every(step, "minute")
    else:
        within = f"every hour at {numbers_in_words(minutes)} minutes past"
    if len(hours) == 24:
        return within
    if len(hours) > 3 and (gap := _step(hours)) and gap > 1:
        during = f"every {words.nth(gap)} hour from {hours[0]:02}:00 to {hours[-1]:02}:59"
        return f"{within} in {during}"
    spans = [hour for hour in hours if hour - 1 not in hours]
    ends = [hour for hour in hours if hour + 1 not in hours]
    return f"{within} " + listed(
        f"from {first:02}:00 to {last:02}:59" for first, last in zip(spans, ends, strict=True)
    )


def numbers_in_words(numbers: Sequence[int]) -> str:
    return words.in_runs(numbers, {number: str(number) for number in numbers})


def _step(values: Sequence[int], cycle: int | None = None) -> int | None:
    """The one distance between neighbours, if there is one; with `cycle`, around the end too."""
    around = [*values, values[0] + cycle] if cycle else values
    steps = {later - earlier for earlier, later in pairwise(around)}
    return steps.pop() if len(steps) == 1 else None
