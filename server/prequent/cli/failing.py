"""`--fail-on`: exit with 1 for a finding, and with 2 for trouble, as diff and grep do."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from typer import BadParameter, Exit, Option

from prequent.errors import quoted

FINDING, TROUBLE = 1, 2
_SEVERITIES = ("low", "medium", "high")  # importing the service's would slow `--help`


def _severity(text: str) -> str:
    if (severity := text.lower()) not in _SEVERITIES:
        raise BadParameter(f"it takes low, medium or high, not {quoted(text)}")
    return severity


FailOn = Annotated[
    str | None,
    Option(
        parser=_severity,
        metavar="SEVERITY",
        help="Exit with 1 for a change of this severity or more (low, medium or high), "
        "and with 2 for an error.",
    ),
]


def reaches(severity: str, fail_on: str | None) -> bool:
    return fail_on is not None and severity in _SEVERITIES[_SEVERITIES.index(fail_on) :]


@contextmanager
def telling_trouble_apart() -> Iterator[None]:
    """Any error within exits with TROUBLE, so that 1 only ever comes from `Exit(FINDING)`."""
    try:
        try:
            yield
        except Exit:
            sys.stdout.flush()
            raise
        sys.stdout.flush()
    except Exit:
        raise
    except BrokenPipeError:
        raise BrokenPipeError from None  # with its errno, Typer would exit with 1
    except Exception as error:
        vars(error)["exit_code"] = TROUBLE
        raise
