from datetime import date, datetime

import pytest

from rota import days


@pytest.mark.parametrize(
    ("day", "zone", "start"),
    [
        ("2026-07-01", "Pacific/Kiritimati", "2026-06-30T10:00Z"),
        ("2026-09-06", "America/Santiago", "2026-09-06T04:00Z"),  # Midnight is jumped over.
        ("2026-11-01", "America/Havana", "2026-11-01T04:00Z"),  # Midnight comes twice.
    ],
)
def test_a_day_starts_at_its_first_instant(day, zone, start):
    day, start = date.fromisoformat(day), datetime.fromisoformat(start)
    assert days.start_of(day, zone) == start
    assert days.day_at(start, zone) == day
    assert days.day_at(start - datetime.resolution, zone) < day
