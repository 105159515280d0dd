"""Simulated live traffic with planted incidents, and how alerts are scored against them."""

from bench.traffic.faults import Planted
from bench.traffic.oracle import best_delay
from bench.traffic.scoring import Finding, Revision, Score, score
from bench.traffic.simulator import Traffic, simulate
from bench.traffic.trades import TRADES
from bench.traffic.usual import DAY, START

__all__ = [
    "DAY",
    "START",
    "TRADES",
    "Finding",
    "Planted",
    "Revision",
    "Score",
    "Traffic",
    "best_delay",
    "score",
    "simulate",
]
