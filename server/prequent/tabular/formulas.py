"""The apostrophe that keeps a spreadsheet from running a cell, put on and taken off again."""

from typing import Any

import pyarrow.compute as pc

# Text that has apostrophes of its own gets one more, so that taking one off is always right.
_FORMULA = r"'*([\s\p{Z}]*[-=+@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}]|[\t\r])"
_NUMBER = r"^[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?$"


def guarded(texts: Any) -> Any:
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, f"^{_FORMULA}"), pc.match_substring_regex(texts, _NUMBER)
    )
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)


def unguarded(texts: Any) -> Any:
    if not pc.starts_with(texts, "'").true_count:
        return texts
    is_guarded = pc.match_substring_regex(texts, f"^'{_FORMULA}")
    return pc.if_else(is_guarded, pc.utf8_slice_codeunits(texts, 1), texts)
