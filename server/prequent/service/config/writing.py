"""A model as the text of a settings file."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import tomli_w

from prequent.model.ensemble_plan import Plan
from prequent.options import MODEL_OPTIONS, NETWORK_ESS
from prequent.service.config.models import ARROW

# TOML allows these as they are, but a terminal would act on them.
_CONTROLS = re.compile(r"[\x80-\x9f\u2028-\u202e\u2066-\u2069]")


def model_text(name: str, keywords: Mapping[str, Any], mutes: Iterable[Mapping[str, Any]]) -> str:
    """`keywords` are those of `create_model`. One that has its default is left out."""
    defaults = {key: option.default for key, option in MODEL_OPTIONS.items()}
    defaults |= {"combine": Plan.combine, "seed": Plan.seed}
    if keywords.get("prior") == "network":
        defaults["ess"] = NETWORK_ESS
    table = _table({key: value for key, value in keywords.items() if value != defaults.get(key)})
    if listed := list(map(_mute, mutes)):
        table["mutes"] = listed
    text = tomli_w.dumps({"models": {name: table}})
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _table(keywords: Mapping[str, Any]) -> dict[str, Any]:
    table = {key: tidy(value) for key, value in keywords.items()}
    if "edges" in table:
        table["edges"] = list(map(_edge, keywords["edges"]))
    if "members" in table:
        table["members"] = list(map(_table, keywords["members"]))
    return table


def tidy(value: Any) -> Any:
    """With 500 for 500.0."""
    if isinstance(value, dict):
        return {key: tidy(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(tidy, value))
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if is_whole else value


def _edge(ends: tuple[str, str]) -> str | list[str]:
    is_plain = all(end == end.strip() and ARROW not in end for end in ends)
    return f" {ARROW} ".join(ends) if is_plain else list(ends)


def _mute(mute: Mapping[str, Any]) -> dict[str, Any]:
    table = {key: mute[key] for key in ("column", "where", "until", "note") if mute[key]}
    return table if mute["where"] else {"column": mute["column"]} | table
