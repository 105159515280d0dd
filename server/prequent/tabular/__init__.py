"""The one place that reads rows from files: CSV, JSON, Parquet and workbooks, packed or not."""

from prequent.tabular.base import Source
from prequent.tabular.batch import Batch, Problem
from prequent.tabular.cleaning import Cleaner
from prequent.tabular.layout import Layout
from prequent.tabular.source import FileSource

__all__ = ["Batch", "Cleaner", "FileSource", "Layout", "Problem", "Source"]
