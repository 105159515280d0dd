"""A test told the slice: a CUSUM that knows the usual distribution, wander and all, and the
faulty one. Its delay is the yardstick for a detector that must find those out."""

from bench.traffic.faults import Planted
from bench.traffic.planting import THRESHOLD
from bench.traffic.simulator import Traffic, hours_of


def best_delay(traffic: Traffic, incident: Planted) -> float | None:
    """In seconds, on the very rows that the traffic sends. None if the incident ends first."""
    total = 0.0
    for hour in hours_of(incident):
        evidence = incident.apply(traffic.usual.draw(hour, traffic.rate))
        for time, log_ratio in zip(evidence.time, evidence.log_ratio, strict=True):
            total = max(0.0, total + log_ratio)
            if total >= THRESHOLD:
                return float(time - incident.start)
    return None
