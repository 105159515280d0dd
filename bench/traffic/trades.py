"""The columns of each trade, and how they depend on each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Region(NamedTuple):
    share: float
    utc_offset: float
    """In hours."""


class Peak(NamedTuple):
    hour: float
    """On the local clock."""
    width: float
    height: float
    """As a multiple of the traffic in the dead of night."""


class Category(NamedTuple):
    name: str
    shares: Mapping[str | None, float]
    """Before each value of the parent tilts them. None is a blank."""
    parent: str


class Number(NamedTuple):
    """Log-normal, around a line in the logarithm of an earlier number."""

    name: str
    median: float
    spread: float
    """The standard deviation of its logarithm, given all else."""
    category: str
    """Each value of this column has a level of its own, which wanders."""
    parent: str | None = None
    slope: float = 0.0
    rush: float = 0.0
    """The slope on the logarithm of how busy its region is."""
    blank_share: float = 0.0


class Outcome(NamedTuple):
    name: str
    values: tuple[str, str]
    """Success, and then failure."""
    failure_rate: float
    category: str
    """Each value of this column has a rate of its own, which wanders."""


@dataclass(frozen=True)
class Trade:
    time: str
    id: str
    has_serial_ids: bool
    """Whether ids are whole numbers that count up, or else scrambled text."""
    region: str
    regions: Mapping[str, Region]
    weekday_peaks: Sequence[Peak]
    weekend_peaks: Sequence[Peak]
    week: Sequence[float]
    """How busy each day is, from Monday."""
    release: str
    release_format: str
    account: str
    account_format: str
    accounts: int
    zipf_exponent: float
    categories: Sequence[Category]
    numbers: Sequence[Number]
    """The first also depends on the account, and bears on the outcome."""
    outcome: Outcome
    slicing: Sequence[str]
    """The columns from which an incident's slice is drawn."""
    grows_by_a_tenth: str
    grows_by_two_fifths: str
    goes_blank: str


SHOP = Trade(
    time="time",
    id="order_id",
    has_serial_ids=False,
    region="country",
    regions={
        "US": Region(0.30, -6),
        "DE": Region(0.22, 1),
        "GB": Region(0.15, 0),
        "BR": Region(0.12, -3),
        "IN": Region(0.11, 5.5),
        "JP": Region(0.10, 9),
    },
    weekday_peaks=(Peak(12.5, 3, 3), Peak(20, 2.5, 5)),
    weekend_peaks=(Peak(11, 2.5, 3), Peak(17.5, 4, 4.5)),
    week=(1.05, 1, 1, 0.97, 0.9, 1.1, 1.25),
    release="app_version",
    release_format="v5.{}.0",
    account="merchant",
    account_format="m{:04}",
    accounts=3_000,
    zipf_exponent=1.0,
    categories=(
        Category("os", {"android": 0.4, "ios": 0.33, "windows": 0.18, "macos": 0.09}, "country"),
        Category(
            "payment",
            {"card": 0.42, "wallet": 0.26, "transfer": 0.16, "invoice": 0.11, "gift": 0.05},
            "country",
        ),
        Category("customer", {"returning": 0.45, "new": 0.3, "guest": 0.25}, "os"),
        Category("coupon", {None: 0.7, "welcome": 0.14, "sale": 0.1, "loyalty": 0.06}, "customer"),
    ),
    numbers=(
        Number("basket", 45, 0.8, "country"),
        Number("shipping", 5, 0.3, "country", "basket", 0.35, blank_share=0.005),
        Number("gateway_ms", 240, 0.22, "payment", "basket", 0.1, rush=0.08),
        Number("page_ms", 900, 0.4, "os", "gateway_ms", 0.6),
    ),
    outcome=Outcome("status", ("paid", "failed"), 0.03, "payment"),
    slicing=("country", "os", "payment", "customer"),
    grows_by_a_tenth="gateway_ms",
    grows_by_two_fifths="page_ms",
    goes_blank="shipping",
)

RIDES = Trade(
    time="requested_at",
    id="request",
    has_serial_ids=True,
    region="city",
    regions={
        "new_york": Region(0.19, -5),
        "london": Region(0.16, 0),
        "los_angeles": Region(0.13, -8),
        "madrid": Region(0.11, 1),
        "mexico_city": Region(0.10, -6),
        "singapore": Region(0.09, 8),
        "nairobi": Region(0.08, 3),
        "sydney": Region(0.08, 10),
        "warsaw": Region(0.06, 1),
    },
    weekday_peaks=(Peak(8, 1.2, 6), Peak(13, 3, 2.5), Peak(18, 1.8, 7)),
    weekend_peaks=(Peak(14, 3.5, 4), Peak(23, 2.2, 6)),
    week=(0.85, 0.9, 0.95, 1.05, 1.3, 1.35, 0.8),
    release="build",
    release_format="r{}",
    account="employer",
    account_format="org-{}",
    accounts=8_000,
    zipf_exponent=0.85,
    categories=(
        Category(
            "product",
            {"economy": 0.4, "comfort": 0.22, "pool": 0.16, "van": 0.1, "moto": 0.07, "lux": 0.05},
            "city",
        ),
        Category("channel", {"app": 0.5, "web": 0.3, "partner": 0.2}, "city"),
        Category("maps", {"atlas": 0.5, "compass": 0.5}, "channel"),
        Category("plan", {"basic": 0.4, "plus": 0.3, "team": 0.2, "trial": 0.1}, "product"),
        Category("pickup_note", {None: 0.55, "luggage": 0.25, "gate": 0.15, "pet": 0.05}, "city"),
    ),
    numbers=(
        Number("distance_km", 5.5, 0.7, "product"),
        Number("trip_minutes", 16, 0.3, "city", "distance_km", 0.75, rush=0.15),
        Number("fare", 14, 0.18, "product", "trip_minutes", 0.85),
        Number("wait_seconds", 260, 0.55, "city", "distance_km", 0.1, 0.2, blank_share=0.02),
        Number("quote_ms", 80, 0.6, "maps", "distance_km", 0.3),
    ),
    outcome=Outcome("result", ("matched", "unmatched"), 0.07, "city"),
    slicing=("city", "product", "channel", "maps", "plan"),
    grows_by_a_tenth="fare",
    grows_by_two_fifths="trip_minutes",
    goes_blank="wait_seconds",
)

TRADES = {"shop": SHOP, "rides": RIDES}
