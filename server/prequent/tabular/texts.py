"""Arrow's text functions under NumPy masks."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def mask(booleans: Any) -> Mask:
    return np.asarray(booleans.fill_null(False).to_numpy(zero_copy_only=False))


def matches(texts: Any, pattern: str) -> Mask:
    return mask(pc.match_substring_regex(texts, pattern))


def changed(texts: Any, where: Mask, change: Callable[[Any], Any]) -> Any:
    """`change` sees only the chosen texts, so that the others cost nothing."""
    if not where.any():
        return texts
    return pc.replace_with_mask(texts, pa.array(where), change(texts.filter(where)))


def blanked(texts: Any, where: Mask) -> Any:
    return changed(texts, where, lambda chosen: pa.nulls(len(chosen), pa.string()))


def joined(texts: Any) -> Any:
    """The texts end to end, as a buffer for Arrow's readers."""
    return pc.binary_join(pa.ListArray.from_arrays([0, len(texts)], texts), "")[0].as_buffer()


def substitution(pattern: str, replacement: str) -> Callable[[Any], Any]:
    return lambda texts: pc.replace_substring_regex(texts, pattern, replacement)


def is_text(kind: Any) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())
