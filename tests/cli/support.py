import tempfile
from types import SimpleNamespace

import pyarrow as pa

from prequent.tabular import Cleaner, FileSource, Layout


def read_text(text, states=None, *, is_cleaned=True, **layout):
    found = SimpleNamespace(rows=[], lines=[], malformed=[], notes=[])
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        opened = FileSource("rows.csv", file, Layout(**layout), found.notes.append, False)
        cleaner = Cleaner(opened)
        for batch in opened.batches():
            columns = (cleaner.clean(batch, states or {}) if is_cleaned else batch).columns
            found.rows += pa.table(columns).to_pylist()
            found.lines += batch.lines
            found.malformed += batch.malformed
    return found


def column(values, **options):
    """Read the values as the column x of a file."""
    found = read_text("x\tother\n" + "".join(f"{value}\ta\n" for value in values), **options)
    found.values = [row["x"] for row in found.rows]
    return found
