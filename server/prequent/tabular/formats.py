"""Name the formats that hold no rows that can be read, so that none is taken for a table."""

import re

from prequent.errors import InvalidInput
from prequent.sniffing import network_format

_SAVE = "save its rows as CSV or Parquet"
_BINARY = {
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it into a pipe",
    b"7z\xbc\xaf": "a 7-Zip archive; unpack it",
    b"Rar!\x1a": "a RAR archive; unpack it",
    b"SQLite format": f"a SQLite database; give a command --table or --query, or {_SAVE}",
    b"ARROW1": f"an Arrow or Feather file; {_SAVE}",
    b"Obj\x01": f"an Avro file; {_SAVE}",
    b"$FL2@(#)": f"an SPSS file; {_SAVE}",
    b"<stata_dta>": f"a Stata file; {_SAVE}",
    b"%PDF-": "a PDF document",
    b"PREQUENT\x01": "an exported model; give it to `prequent create --network`",
}
_TEXT = {
    r"(?i)(?>(?:\s++|%.*+)*)@relation\s": f"an ARFF file; {_SAVE}",
    r"(?i)\s*<(!doctype html|html|table)[\s>]": f"an HTML page; {_SAVE}",
    r"\s*(<\?xml\s|<!--|<([\w:]+)[^<>]*>\s*<\w)": f"an XML document; {_SAVE}",
    r"\s*(strict )?(di)?graph\b[^{,;]*\{": "a Graphviz drawing",
    r"\s*\{\s*\n": "one JSON object; `jq -c '.KEY[]'` puts the rows under its KEY on a line each",
}
_COMMENTS = r"(?>(?:\s*+(?:(?://|#).*+|/\*(?s:.*?)\*/))+)"
_COMMENTED_ARRAY = re.compile(
    rf"(?:{_COMMENTS}\s*+\[(?:{_COMMENTS})?|\s*+\[{_COMMENTS})\s*+[{{\[\]]"
)
_HEAD = 1 << 16


def refuse_other_bytes(start: bytes) -> None:
    for signature, what in _BINARY.items():
        if start.startswith(signature):
            raise InvalidInput(f"it is {what}")


def refuse_commented_array(start: str) -> None:
    if _COMMENTED_ARRAY.match(start[:_HEAD]):
        raise InvalidInput(
            "it is a JSON array with a comment, which JSON does not allow; remove it"
        )


def refuse_other_text(start: str) -> None:
    if name := network_format(start):
        raise InvalidInput(
            f"it is a network in the {name.upper()} format, not rows; give it as --network"
        )
    for pattern, what in _TEXT.items():
        if re.match(pattern, start[:_HEAD]):
            raise InvalidInput(f"it is {what}")
