"""The phrases that speak of time."""

from rota.schedules.sentences.phrases import bounds, days, intervals, times_of_day

# The longest match wins, and of two as long, the earlier.
PHRASES = [*intervals.TABLE, *days.TABLE, *times_of_day.TABLE, *bounds.TABLE]
