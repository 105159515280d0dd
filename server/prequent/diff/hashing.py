"""A hash of each row that depends on its cells alone, and not on their order or their form."""

import zlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from prequent.encoding.batch import Batch, Column
from prequent.encoding.columns import as_floats
from prequent.network.compiled import Bits, Floats
from prequent_client.rows.coded import Coded
from prequent_client.rows.values import to_array

_ODD = np.uint64(0x9E3779B97F4A7C15)
_NUMBER = r"^-?\d+(\.\d*)?([eE][-+]?\d{1,2})?$"
_WORD, _MOST_WORDS = 8, 33
"""In bytes, and words of them. A longer text has been shortened by the time it is hashed."""
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(_WORD + 1)], np.uint64)


def row_hashes(batch: Batch) -> Bits:
    """A blank adds nothing, so it is the same as a field that is absent."""
    total = np.zeros(batch.size, np.uint64)
    for name, column in batch.columns.items():
        total += _cells(column) * np.uint64(2 * zlib.crc32(name.encode(errors="replace")) + 1)
    return total


def mixed(bits: Bits) -> Bits:
    """Each bit comes to depend on all the others. Zero stays zero."""
    bits = np.asarray(bits ^ (bits >> 32))
    for _ in range(2):
        bits *= _ODD
        bits ^= bits >> 29
    return bits


def _cells(column: Column) -> Bits:
    if isinstance(column, Coded):
        return _cells(pa.array(column.labels, pa.string())).take(column.positions)
    if isinstance(column, list):
        column = to_array(column)
    if pa.types.is_dictionary(column.type):
        table = np.append(_cells(column.dictionary), np.uint64(0))
        return np.asarray(table.take(column.indices.cast(pa.int64()).fill_null(-1).to_numpy()))
    if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        numbers = as_floats(column)
        if numbers is None:
            numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return _numbers(numbers)
    texts = column.cast(pa.large_string()).fill_null("")
    hashes, is_number = _texts(texts), pc.match_substring_regex(texts, _NUMBER)
    if is_number.true_count:
        numbers = texts.filter(is_number).cast(pa.float64()).to_numpy()
        hashes[is_number.to_numpy(zero_copy_only=False)] = _numbers(numbers)
    return hashes


def _numbers(numbers: Floats) -> Bits:
    bits = ~(numbers + 0.0).view(np.uint64)
    bits[np.isnan(numbers)] = 0
    return mixed(bits)


def _texts(texts: Column) -> Bits:
    """A word of every text at a time."""
    _, offset_bytes, content = texts.buffers()
    offsets = np.frombuffer(offset_bytes, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    padded = b"".join([content[offsets[0] : offsets[-1]] if content else b"", bytes(_WORD)])
    words = np.ndarray(len(padded) - _WORD + 1, "<u8", padded, strides=1)
    starts, left = offsets[:-1] - offsets[0], np.diff(offsets)
    hashes, rows = np.zeros(len(texts), np.uint64), np.arange(len(texts))
    for _ in range(_MOST_WORDS):
        hashes[rows] = mixed(hashes[rows] + (words[starts] & _FIRST_BYTES[left.clip(max=_WORD)]))
        if not (has_more := left > _WORD).any():
            break
        rows, starts, left = rows[has_more], starts[has_more] + _WORD, left[has_more] - _WORD
    return hashes
