"""What a file's first bytes show: how its text is encoded, and whether it is a network."""

import codecs
import re

# Left to choose among all that it knows, the library takes a table with a few accents for Big5.
_OTHER_ENCODINGS = ["utf_16", "utf_32", "cp1252"]
_MOST_MESS = 1.5
"""Cells such as 5°C are messy beside prose. Cyrillic or Japanese read as cp1252 is messier."""

_COMMENTS = r"(?>(?:\s++|//[^\n]*+|%[^\n]*+|\#[^\n]*+|/\*(?s:.*?)\*/)*)"
_XML_ROOT = r"\s*<(?s:.*?<)?"
_NETWORKS = {
    "xmlbif": rf"(?i){_XML_ROOT}bif[\s>]",
    "xdsl": rf"{_XML_ROOT}smile[\s>]",
    "bif": rf"{_COMMENTS}(network|variable)\s[^{{,;]*\{{",
    "net": rf"{_COMMENTS}(net|(class|node)\s+\w+)\s*\{{",
    "dne": rf"{_COMMENTS}bnet\s+\w+\s*\{{",
    "uai": rf"{_COMMENTS}(BAYES|MARKOV)\s{_COMMENTS}\d+\s{_COMMENTS}\d+[ \t]+\d",
}
_HEAD = 1 << 16


def codec_of(data: bytes, encoding: str | None = None) -> str:
    """The codec for the `encoding` that the user named, or else for what the bytes show.

    UTF-8 that is a little damaged, and bytes that fit nothing, get UTF-8 and so fail to decode.
    """
    if encoding is None and not _is_mostly_utf8(data):
        from charset_normalizer import from_bytes

        found = from_bytes(
            data, threshold=_MOST_MESS, cp_isolation=_OTHER_ENCODINGS, preemptive_behaviour=False
        ).best()
        encoding = found.encoding if found else None
    name = codecs.lookup(encoding or "utf-8").name
    return "utf-8-sig" if name == "utf-8" else name


def _is_mostly_utf8(data: bytes) -> bool:
    """The library is not asked this, as it takes some short, sound UTF-8 for cp1252."""
    if data.isascii():
        return True
    text = data.decode(errors="ignore")
    return len(text) - len(text.encode("ascii", "ignore")) >= len(data) - len(text.encode())


def network_format(text: str) -> str | None:
    """The format of the network file that begins so, named by its usual suffix."""
    head = text[:_HEAD]
    return next((name for name, start in _NETWORKS.items() if re.match(start, head)), None)
