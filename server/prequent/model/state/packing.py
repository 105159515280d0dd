"""A JSON header and plain arrays as bytes: an .npz archive, compressed with zstd.

No size that the bytes claim is believed, since an import may bring them.
"""

import io
import json
import math
import zipfile
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from prequent.errors import LimitExceeded, quoted
from prequent.state.fields import require

Arrays = dict[str, np.ndarray]

MAX_UNPACKED_BYTES = 640 << 20
"""Above the largest tables that the limits on graphs allow."""
_MAX_HEADER_BYTES = 64 << 20


def pack(header: Any, arrays: Arrays) -> bytes:
    archive, packed = io.BytesIO(), pa.BufferOutputStream()
    members: dict[str, Any] = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    members.update(arrays)
    np.savez(archive, **members)
    with pa.CompressedOutputStream(packed, "zstd") as stream:
        stream.write(archive.getbuffer())
    return bytes(packed.getvalue())


def unpack(data: bytes, most_bytes: float = math.inf) -> tuple[Any, Arrays]:
    unpacked, stream = io.BytesIO(), pa.input_stream(pa.py_buffer(data), compression="zstd")
    while piece := stream.read(1 << 20):
        if unpacked.write(piece) and unpacked.tell() > most_bytes:
            raise LimitExceeded(f"its state unpacks to over {MAX_UNPACKED_BYTES:,} bytes")
    arrays: Arrays = {}
    bytes_left = unpacked.tell()
    with zipfile.ZipFile(unpacked) as archive:
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            # Members that are compressed, or that overlap, could expand without bound.
            is_plain = member.compress_type == zipfile.ZIP_STORED and name not in arrays
            bytes_left -= max(member.file_size, member.compress_size)
            require(is_plain and bytes_left >= 0, f"the array {quoted(name)} is packed or repeated")
            arrays[name] = _read_array(name, archive.read(member))
    return read_json(arrays.pop("header")), arrays


def read_json(text: np.ndarray) -> Any:
    require(text.nbytes <= _MAX_HEADER_BYTES, "its header is too long")
    return json.loads(text.tobytes())


def _read_array(name: str, content: bytes) -> np.ndarray:
    """NumPy's own reader would allocate whatever shape the file claims."""
    file = io.BytesIO(content)
    require(np.lib.format.read_magic(file) == (1, 0), f"the array {quoted(name)} is unreadable")
    length = file.read(2)
    shape, is_fortran, dtype = _layout(length + file.read(int.from_bytes(length, "little")))
    is_whole = math.prod(shape) * dtype.itemsize == len(content) - file.tell()
    require(
        dtype.kind in "biuf" and is_whole,
        f"the array {quoted(name)} does not hold the plain numbers that its shape calls for",
    )
    flat = np.frombuffer(content, dtype, offset=file.tell())
    return flat.reshape(shape, order="F" if is_fortran else "C")


@lru_cache(maxsize=512)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """NumPy reads it as Python source, which takes longer than most arrays do."""
    return np.lib.format.read_array_header_1_0(io.BytesIO(header))
