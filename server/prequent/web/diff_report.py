"""A diff as one HTML file, or as the same elements for the dashboard to build.

The file has no script, so a pipeline's page of artefacts can show it.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, tostring

from prequent.web import STATIC, source_hash
from prequent_client import Cause, Difference, MetricChange, Shares

_TONES = {"high": "bad", "medium": "warn", "low": ""}
_MOST_STEPS, _MOST_VALUES, _MOST_CAUSES = 12, 12, 100
_LEAST_WIDTH = 0.003

Child = Element | str | None


def render(found: Difference, before: str, after: str) -> str:
    style = "".join((STATIC / "css" / name).read_text("utf-8") for name in ("base.css", "diff.css"))
    policy = f"default-src 'none'; style-src {source_hash(style)}; base-uri 'none'"
    title = f"{before} against {after}"
    head = _h(
        "head",
        _h("meta", charset="utf-8"),
        _h("meta", **{"http-equiv": "Content-Security-Policy", "content": policy}),
        _h("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _h("title", f"{title} · Prequent"),
        _h("style", style),
    )
    top = _h("div.row.spread", _h("h1", title), _h("p.muted", found.extent))
    body = _h("body", _h("main.stack.narrow", top, _findings(found)))
    page = _h("html", head, body, lang="en")
    return "<!doctype html>\n" + tostring(page, "unicode", method="html")


def drawing(found: Difference) -> list[Any]:
    """As nested lists, each with a tag, its attributes, and then its text and children."""

    def as_lists(element: Element) -> list[Any]:
        return [element.tag, element.attrib, element.text, *map(as_lists, element)]

    return as_lists(_h("div.stack.tight", _h("p.muted", found.extent), _findings(found)))


def _findings(found: Difference) -> Element:
    notices = [_h("p.notice.warn", text) for text in found.notes]
    return _h("div.stack.findings", *notices, *_sections(found))


def _h(kind: str, /, *children: Child, **attributes: str) -> Element:
    """`kind` is a tag and its classes, such as "p.muted". Text always stays text."""
    tag, *classes = kind.split(".")
    element = Element(tag, attributes | ({"class": " ".join(classes)} if classes else {}))
    element.text = "".join(child for child in children if isinstance(child, str))
    element.extend(child for child in children if isinstance(child, Element))
    return element


def _card(title: str, *children: Child) -> Element:
    return _h("section.card.stack.tight", _h("h2", title), *children)


def _badge(severity: str) -> Element:
    return _h(f"span.badge.{_TONES[severity]}".rstrip("."), severity)


def _sections(found: Difference) -> Iterable[Element]:
    if found.metric:
        yield _card(found.metric.name, _h("p", found.metric.summary), *_waterfall(found))
    if not found.causes:
        yield _h("p.notice.good", "No mechanism changed.")
    yield _h("div.columns", *(_cause(found, cause) for cause in found.causes[:_MOST_CAUSES]))
    if (more := len(found.causes) - _MOST_CAUSES) > 0:
        yield _h("p.muted", f"There are {more:,} more causes, which --json lists.")
    if found.fields:
        rows = (_h("div.row", _badge(f.severity), _h("p", f.summary)) for f in found.fields)
        yield _card("Fields", *rows)
    if found.downstream:
        chips = (_h("span.chip", _h("span", name)) for name in found.downstream)
        why = _h("p.muted", "Their values moved, while their own mechanisms held.")
        yield _card("Moved only downstream", why, _h("div.row", *chips))
    if found.ignored:
        facts = (
            part for name, why in found.ignored.items() for part in (_h("dt", name), _h("dd", why))
        )
        yield _card("Ignored columns", _h("dl.facts", *facts))


class _Step(NamedTuple):
    label: str
    kind: str
    start: float
    end: float
    figure: str
    interval: tuple[float, ...] = ()


def _steps(found: Difference, metric: MetricChange) -> list[_Step]:
    causes = [cause for cause in found.causes if cause.contribution]
    causes.sort(key=lambda cause: -abs(cause.contribution or 0))
    level = metric.before
    steps = [_Step("Before", "level", level, level, metric.level(level))]
    for cause in causes[:_MOST_STEPS]:
        part, ends = cause.contribution or 0, tuple(level + end for end in cause.interval or ())
        kind, figure = "rise" if part > 0 else "fall", metric.step(part, cause.interval)
        steps.append(_Step(cause.subject, kind, level, level + part, figure, ends))
        level += part
    rest = [("Remainder", metric.remainder)]
    if small := [cause.contribution or 0 for cause in causes[_MOST_STEPS:]]:
        rest.insert(0, (f"{len(small):,} smaller parts", sum(small)))
    for label, part in rest:
        steps.append(_Step(label, "rest", level, level + part, metric.step(part)))
        level += part
    return [*steps, _Step("After", "level", metric.after, metric.after, metric.level(metric.after))]


def _waterfall(found: Difference) -> list[Element]:
    """Levels are marks and not bars, since the axis need not begin at zero."""
    assert found.metric
    steps = _steps(found, found.metric)
    values = [value for step in steps for value in (step.start, step.end, *step.interval)]
    least, reach = min(values), max(values) - min(values) or 1.0

    def at(value: float) -> float:
        return 0.02 + 0.96 * (value - least) / reach

    rows = []
    for step in steps:
        if step.kind == "level":
            marks = [_h("circle.level", cx=f"{at(step.end):.2%}", cy="50%", r="6")]
        else:
            left, right = sorted((at(step.start), at(step.end)))
            marks = [_bar(step.kind, left, right, "20%", "60%")]
        if step is not steps[0]:
            marks.insert(0, _line("link", at(step.start), at(step.start), "0", "50%"))
        if step is not steps[-1]:
            marks.insert(0, _line("link", at(step.end), at(step.end), "50%", "100%"))
        if step.interval:
            low, high = map(at, step.interval)
            marks.append(_line("interval", low, high, "50%", "50%"))
        rows.append(_row(step.label, marks, step.figure))
    legend = _h("p.muted.small", "Each part begins where the last ended. Lines are 95% intervals.")
    return [_h("table.bars.waterfall", _h("tbody", *rows)), legend]


def _cause(found: Difference, cause: Cause) -> Element:
    part = found.part_of(cause)
    return _h(
        "section.card.stack.tight",
        _h("div.row.spread", _h("h2", cause.subject), _badge(cause.severity)),
        _h("p", cause.summary),
        part and _h("p.muted", part),
        *_before_against_after(cause.shares),
    )


def _before_against_after(shares: Shares) -> list[Element]:
    if not shares.labels:
        return []
    totals = sum(shares.before), sum(shares.after)
    values = [
        (label, before / max(totals[0], 1), after / max(totals[1], 1))
        for label, before, after in zip(shares.labels, shares.before, shares.after, strict=True)
    ]
    by_move = sorted(range(len(values)), key=lambda at: -abs(values[at][2] - values[at][1]))
    shown = [values[at] for at in sorted(by_move[:_MOST_VALUES])]
    reach = max(max(before, after) for _, before, after in shown) or 1.0
    rows = (
        _row(
            label or "(blank)",
            [
                _bar("before", 0, before / reach, "14%", "34%"),
                _bar("after", 0, after / reach, "52%", "34%"),
            ],
            f"{_percent(before)} → {_percent(after)}",
        )
        for label, before, after in shown
    )
    legend = _h(
        "div.row.muted.small",
        _h("span.key.before", f"Before, {totals[0]:,} rows"),
        _h("span.key.after", f"After, {totals[1]:,} rows"),
        _h("span", f"These {len(shown)} of {len(values):,} values moved most.")
        if len(shown) < len(values)
        else None,
    )
    return [_h("table.bars", _h("tbody", *rows)), legend]


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.01 else f"{share:.1%}"


def _row(label: str, marks: Sequence[Element], figure: str) -> Element:
    chart = _h("svg", *marks, **{"aria-hidden": "true"})
    return _h("tr", _h("th", label, scope="row"), _h("td", chart), _h("td.number", figure))


def _bar(kind: str, left: float, right: float, top: str, height: str) -> Element:
    width = max(right - left, _LEAST_WIDTH) if right > left else 0.0
    return _h(f"rect.{kind}", x=f"{left:.2%}", y=top, width=f"{width:.2%}", height=height)


def _line(kind: str, left: float, right: float, top: str, bottom: str) -> Element:
    return _h(f"line.{kind}", x1=f"{left:.2%}", x2=f"{right:.2%}", y1=top, y2=bottom)
