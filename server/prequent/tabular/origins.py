"""Say where a row stands: on which line, and of which file if there are several.

A batch's `lines` carry the file's number in their high bits, so that they sort and can be stored
as those of a single file can.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

LINES_A_FILE = 1 << 40


@dataclass
class Origins:
    unit: str = "line"
    """What is counted. Parquet, a JSON array and SQL have only rows."""
    whole: str = "the file"
    files: Sequence[str] = ()
    """Empty unless the source may have several."""
    units: dict[int, str] = field(default_factory=dict)
    """Each file's own."""

    def place(self, line: int) -> str:
        if not self.files:
            return f"{self.unit} {line:,}"
        file, line = divmod(line, LINES_A_FILE)
        return f"{self.units[file]} {line:,} of {self.files[file]}"

    def fields(self, line: int | None, prefix: str = "") -> dict[str, Any]:
        """The place in JSON."""
        if not self.files:
            return {prefix + self.unit: line}
        file = None if line is None else self.files[line // LINES_A_FILE]
        return {f"{prefix}file": file, prefix + self.unit: line and line % LINES_A_FILE}

    def columns(self, lines: Sequence[int] | NDArray[Any]) -> dict[str, NDArray[Any]]:
        """The places as columns of a table."""
        files, within = np.divmod(np.asarray(lines, np.int64), LINES_A_FILE)
        if not self.files:
            return {self.unit: within}
        return {"file": np.array(self.files, object)[files], self.unit: within}
