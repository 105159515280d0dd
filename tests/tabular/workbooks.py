"""The least that makes an XLSX file."""

import datetime
import io
import zipfile
from xml.sax.saxutils import escape

RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
STYLES = '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs></styleSheet>'


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    files = {f"xl/{at}.xml": _sheet(rows) for at, rows in enumerate(sheets.values())}
    listed = (f'<sheet name="{name}" r:id="r{at}"/>' for at, name in enumerate(sheets))
    files["xl/workbook.xml"] = (
        f'<workbook xmlns:r="{RELATION}"><sheets>{"".join(listed)}</sheets></workbook>'
    )
    targets = [f"{at}.xml" for at in range(len(sheets))]
    files["xl/_rels/workbook.xml.rels"] = _relations("worksheet", targets)
    files["_rels/.rels"] = _relations("officeDocument", ["xl/workbook.xml"])
    return zipped(files | {"xl/styles.xml": STYLES})


def _relations(kind, targets):
    each = (
        f'<Relationship Id="r{at}" Type="{RELATION}/{kind}" Target="{target}"/>'
        for at, target in enumerate(targets)
    )
    return f"<Relationships>{''.join(each)}</Relationships>"


def _sheet(rows):
    body = "".join(
        f'<row r="{line}">'
        + "".join(_cell(f"{chr(65 + at)}{line}", cell) for at, cell in enumerate(row))
        + "</row>"
        for line, row in enumerate(rows, 1)
    )
    return f"<worksheet><sheetData>{body}</sheetData></worksheet>"


def _cell(place, value):
    if isinstance(value, str):
        return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    if isinstance(value, datetime.datetime):
        days = (value - datetime.datetime(1899, 12, 30)) / datetime.timedelta(1)
        return f'<c r="{place}" s="1"><v>{days}</v></c>'
    return "" if value is None else f'<c r="{place}"><v>{value}</v></c>'
