"""A trade's rows when nothing is wrong. Every time is in seconds since 1970."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from bench.traffic.trades import Trade

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800
START = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
"""A Monday."""
DAILY_WANDER, HOURLY_WANDER = 0.05, 0.025
ROLLOUT = 3 * DAY
LATEST = 10.0
"""No row comes more seconds late than this."""

_MEAN_LATENESS = 1.5
_UPTAKE = 0.92
"""The share of users that a release reaches. The others stay on what they had."""
_OLD_RELEASES = 3
_TILT = 0.3
"""How far the values of a parent differ, in log-odds or log-means."""

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
Mask = NDArray[np.bool_]
Where = Mapping[str, Sequence[str]]


@dataclass
class Rows:
    """An hour's rows in order of arrival, with what an oracle may know of them."""

    arrival: Floats
    time: Floats
    labels: dict[str, Sequence[str | None]]
    codes: dict[str, Codes]
    logs: dict[str, Floats]
    """The logarithm of each number. NaN is a blank."""
    noise: dict[str, Floats]
    """What each logarithm usually has beyond its mean, in standard deviations."""
    failure_chance: Floats
    luck: Floats
    """Uniform. A row fails if this is under its chance."""
    copies: Codes
    """How many times each row is sent."""

    def copy(self) -> "Rows":
        """Shares all that no fault changes."""
        logs = {name: values.copy() for name, values in self.logs.items()}
        chance = self.failure_chance.copy()
        return replace(self, logs=logs, failure_chance=chance, copies=self.copies.copy())

    def within(self, where: Where) -> Mask:
        mask = np.ones(len(self.time), np.bool_)
        for name, values in where.items():
            mask &= np.array([label in values for label in self.labels[name]])[self.codes[name]]
        return mask


class Usual:
    """Any hour can be drawn alone, and the cycles and wander are the same at every rate."""

    def __init__(self, trade: Trade, seed: int) -> None:
        self.trade, self._seed = trade, seed
        self._first_release = START + self.random("release").uniform(2.5, 3.5) * DAY
        weights = np.arange(1, trade.accounts + 1) ** -trade.zipf_exponent
        self.account_shares = weights / weights.sum()
        numbers = self.random("accounts").permutation(trade.accounts)
        self.accounts = [trade.account_format.format(number) for number in numbers]
        self._busy = _weekly_cycle(trade)

    def random(self, purpose: str, *keys: int) -> np.random.Generator:
        name = zlib.crc32(f"{self.trade.id} {purpose}".encode())
        return np.random.default_rng([self._seed, name, *keys])

    def releases(self, until: float) -> dict[str, float]:
        """When each release came out, oldest first. A few are from before the first row."""
        times = np.arange(self._first_release - _OLD_RELEASES * WEEK, until, WEEK).tolist()
        return {self.trade.release_format.format(20 + n): time for n, time in enumerate(times)}

    def wander(self, name: str, hour: int, shape: int | tuple[int, ...]) -> Floats:
        daily = self.random(f"daily {name}", hour // 24).normal(0, DAILY_WANDER, shape)
        return daily + self.random(f"hourly {name}", hour).normal(0, HOURLY_WANDER, shape)

    def draw(self, hour: int, rate: float, purpose: str = "rows") -> Rows:
        """The rows that arrive in an hour, counted from 0, at a mean `rate` a second."""
        trade, random = self.trade, self.random(purpose, hour)
        minutes = hour * 60 + np.arange(60)
        busy = self._busy[minutes % len(self._busy)]
        shares = np.array([region.share for region in trade.regions.values()])
        expected = rate * MINUTE * busy * shares
        expected *= np.exp(self.wander(trade.region, hour, len(shares)))
        minute = np.repeat(np.arange(60), random.poisson(expected.sum(axis=1)))
        size = len(minute)
        arrival = START + hour * HOUR + np.sort(minute + random.random(size)) * MINUTE
        time = arrival - np.minimum(random.exponential(_MEAN_LATENESS, size), LATEST)

        labels: dict[str, Sequence[str | None]] = {trade.region: list(trade.regions)}
        codes = {trade.region: _choose(expected, minute, random)}
        releases = self.releases(START + (hour + 1) * HOUR)
        uptake = _release_shares(list(releases.values()), START + minutes * MINUTE)
        uptake *= np.exp(self.wander(trade.release, hour, len(releases)))
        labels[trade.release] = list(releases)
        codes[trade.release] = _choose(uptake, minute, random)
        weights = self.account_shares * np.exp(self.wander(trade.account, hour, trade.accounts))
        bounds = weights.cumsum()[:-1] / weights.sum()
        labels[trade.account] = self.accounts
        codes[trade.account] = account = bounds.searchsorted(random.random(size))
        for name, usual_shares, parent in trade.categories:
            tilts = self._levels(name, hour, (len(labels[parent]), len(usual_shares)))
            table = np.array(list(usual_shares.values())) * np.exp(tilts)
            labels[name], codes[name] = list(usual_shares), _choose(table, codes[parent], random)

        log_busy = np.log(busy)[minute, codes[trade.region]]
        centred, logs, noise = {}, {}, {}
        for number in trade.numbers:
            name, category = number.name, number.category
            noise[name] = random.standard_normal(size)
            value = self._levels(name, hour, len(labels[category]))[codes[category]]
            value += number.spread * noise[name] + number.rush * log_busy
            if number.parent:
                value += number.slope * centred[number.parent]
            else:
                value += self._tilts(f"account's {name}", trade.accounts)[account]
            centred[name], logs[name] = value, value + np.log(number.median)
            if number.blank_share:
                share = number.blank_share * np.exp(self.wander(f"blank {name}", hour, 1))
                logs[name][random.random(size) < share] = np.nan

        name, _, failure_rate, category = trade.outcome
        log_odds = self._levels(name, hour, len(labels[category]))[codes[category]]
        log_odds += self._tilts(f"account's {name}", trade.accounts)[account]
        log_odds += 0.2 * centred[trade.numbers[0].name] + 0.1 * log_busy
        odds = failure_rate / (1 - failure_rate) * np.exp(log_odds)
        chance, luck, copies = odds / (1 + odds), random.random(size), np.ones(size, np.intp)
        return Rows(arrival, time, labels, codes, logs, noise, chance, luck, copies)

    def _tilts(self, name: str, shape: int | tuple[int, ...]) -> Floats:
        return self.random(f"tilts {name}").normal(0, _TILT, shape)

    def _levels(self, name: str, hour: int, shape: int | tuple[int, ...]) -> Floats:
        return self._tilts(name, shape) + self.wander(name, hour, shape)


def _choose(weights: Floats, parent: Codes, random: np.random.Generator) -> Codes:
    """For each row, a column of `weights` from the line that its parent picks."""
    bounds = weights.cumsum(axis=1) / weights.sum(axis=1, keepdims=True)
    draws, codes = random.random(len(parent)), np.zeros(len(parent), np.int8)
    for bound in bounds.T[:-1]:
        codes += draws >= bound.take(parent)
    return codes.astype(np.intp)


def _weekly_cycle(trade: Trade) -> Floats:
    """How busy each region is in each minute of the week, with a mean of 1."""
    hours = np.arange(WEEK // MINUTE) / 60
    local = np.ones(len(hours))
    for day, weight in enumerate(trade.week):
        peaks = trade.weekday_peaks if day < 5 else trade.weekend_peaks
        for hour, width, height in peaks:
            distance = (hours - 24 * day - hour + 84) % 168 - 84
            local += weight * height * np.exp(-0.5 * (distance / width) ** 2)
    local /= local.mean()
    offsets = [round(region.utc_offset * 60) for region in trade.regions.values()]
    return np.stack([np.roll(local, -offset) for offset in offsets], axis=1)


def _release_shares(released: Sequence[float], times: Floats) -> Floats:
    """Each release takes users from all the older ones alike, slowly at first and at last."""
    shares = np.zeros((len(times), len(released)))
    shares[:, 0] = 1
    for index, time in enumerate(released[1:], 1):
        progress = np.clip((times - time) / ROLLOUT, 0, 1)
        taken = _UPTAKE * progress**2 * (3 - 2 * progress)
        shares *= 1 - taken[:, None]
        shares[:, index] = taken
    return shares
