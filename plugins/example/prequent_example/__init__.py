"""The module that the entry point names. Each hook registers a class under a name."""

from prequent.plugin import Register, hookimpl
from prequent_example.detector import RareValues
from prequent_example.imputer import RecentMode
from prequent_example.score import HannanQuinn
from prequent_example.search import RandomClimb


@hookimpl
def prequent_scores(register: Register) -> None:
    register("hannan_quinn", HannanQuinn)


@hookimpl
def prequent_searches(register: Register) -> None:
    register("random_climb", RandomClimb)


@hookimpl
def prequent_imputers(register: Register) -> None:
    register("recent_mode", RecentMode)


@hookimpl
def prequent_detectors(register: Register) -> None:
    register("rare_values", RareValues)
