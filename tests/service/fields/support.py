"""A shop's nested events, and changes to their fields."""

import numpy as np

WARMUP = 1_000
START = 1_772_409_600


def orders(size, *changes, seed=0, seconds=None):
    """Each change is a first row, an end, and a function that alters an event."""
    random, events = np.random.default_rng(seed), []
    for row in range(size):
        platform = str(random.choice(["ios", "android", "web"]))
        pay = "card" if random.random() < (0.8 if platform == "web" else 0.4) else "wallet"
        event = {
            "platform": platform,
            "user": {"country": str(random.choice(["DE", "FR", "US"])), "pay": pay},
            "price": round(float(random.lognormal(2.2 + 0.5 * (platform == "ios"), 0.3)), 2),
            "items": int(random.integers(1, 5)),
            "status": "failed" if random.random() < (0.2 if pay == "card" else 0.05) else "ok",
        }
        if seconds:
            event["time"] = START + row * seconds
        for first, end, change in changes:
            if first <= row < end:
                change(event, np.random.default_rng([seed, row]))
        events.append(event)
    return events


def on(platform, change):
    return lambda event, random: event["platform"] == platform and change(event, random)


def with_currency(event, _):
    event["price"] = f"{event['price']} USD"


def with_coupon(event, random):
    event["coupon"] = "spring" if random.random() < 0.2 else "none"


def renaming(old, new):
    return lambda event, _: event.update({new: event.pop(old)})


def dropping(name):
    return lambda event, _: event.pop(name)


def with_id_key(event, random):
    event["cart"] = {f"sku{random.integers(10**9)}": 1}


def story(alerts):
    return [(alert.kind, alert.node, alert.where, alert.outcome or "open") for alert in alerts]
