"""Times as they were said, put on the 24-hour clock."""

from datetime import time

from rota.schedules.sentences.said import Said, Time, Unclear

# Days with no time of day get this one, and the reader is told.
USUAL_TIME = time(9)


def times_of(said: Said) -> tuple[list[time], str | None]:
    if not said.times:
        if said.part_of_day not in (None, "morning") or not said.repeats:
            raise Unclear("Say at what time, such as “at 6pm”.")
        return [USUAL_TIME], f"No time of day was given, so it runs at {USUAL_TIME:%H:%M}."
    times: list[time] = []
    note = None
    for each, following in zip(said.times, [*said.times[1:], None], strict=True):
        hour = each.hour
        if each.certain:
            pass
        elif said.part_of_day:
            hour = _hour_in(said.part_of_day, hour)
        elif following and following.certain and following.hour >= hour + 12:
            hour += 12  # "2 and 4pm"
        elif times and time(hour, each.minute) <= times[-1] < time(12 + hour % 12, each.minute):
            hour = 12 + hour % 12  # "9 and 5"
        elif hour < 7 and not each.has_minutes and not times:
            raise Unclear(f"Say whether {hour} is am or pm.")
        elif hour < 7:
            note = f"{hour}:{each.minute:02} was read on the 24-hour clock. Add pm if it is not."
        times.append(time(hour, each.minute))
    return sorted(set(times)), note


def _hour_in(part_of_day: str, hour: int) -> int:
    if part_of_day == "evening" and hour % 12 < 4:
        raise Unclear(f"Say whether {hour} is am or pm.")
    if part_of_day == "morning" or (part_of_day == "night" and hour % 12 < 6):
        return hour % 12
    return hour % 12 + 12


def window_of(opens: Time, closes: Time) -> list[str]:
    first, last = opens.hour, closes.hour
    if not opens.certain and closes.certain and last > first + 12:
        first += 12  # "1 to 5pm"
    elif not opens.certain and not closes.certain and first < 6 and not opens.has_minutes:
        raise Unclear(f"Say whether {first} is am or pm.")
    if not closes.certain and (last, closes.minute) <= (first, opens.minute) and last + 12 > first:
        last = (last + 12) % 24  # "9 to 5"
    return [f"{first:02}:{opens.minute:02}", f"{last:02}:{closes.minute:02}"]
