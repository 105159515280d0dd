"""The one place that reads rows from files: CSV, JSON, Parquet and workbooks, packed or not."""

from prequent.tabular.batch import Batch, Problem
from prequent.tabular.cleaning import Cleaner
from prequent.tabular.layout import Layout
from prequent.tabular.source import Source

__all__ = ["Batch", "Cleaner", "Layout", "Problem", "Source"]
