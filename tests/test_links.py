"""Every link and source path in the manual leads somewhere."""

import re

import pytest

from tests.manual import ROOT

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_exist(page):
    dead = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(f"{path}#{anchor}")
    roots = [ROOT, ROOT / "server/prequent", ROOT / "client/prequent_client"]
    for path in re.findall(r"`(\w+/(?:\w+/)*(?:\w+\.py)?)`", prose(page)):
        if not any((root / path).exists() for root in roots):
            dead.append(path)
    assert dead == []
