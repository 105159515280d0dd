"""A clock that tests move, and rows whose times follow it."""

from datetime import UTC, datetime

START, HOUR, DAY = 1_799_971_200, 3600, 86_400
SHOP = {"time": "at", "warmup": 100, "graph_updates": "never"}


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


def rows_until(time, seconds, count):
    """Evenly spread over the seconds before `time`."""
    times = [time - seconds * (count - 1 - row) / count for row in range(count)]
    return [
        {
            "at": datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
            "os": ("android", "ios")[row % 2],
            "status": ("paid", "paid", "failed")[row % 3],
        }
        for row, at in enumerate(times)
    ]
