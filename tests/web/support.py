"""A stream with a planted fault, whose names would all do harm if they were read as anything."""

import csv

import numpy as np

CAUSE = "<img src=x onerror=oops()>"
PARENT = "__proto__"
CHILD = "a&b=#?/%20</script><!--"
RARE = "<b>%{x}&amp;</b>"
VARIABLES = {PARENT: ["constructor", "plain"], CAUSE: ["fine", RARE], CHILD: ["no", "yes"]}
EDGES = [(PARENT, CAUSE), (CAUSE, CHILD)]
FAULT_AT = 3_000


def planted(rows=4_500, fault_at=FAULT_AT):
    """From `fault_at`, the rare state comes 60% of the time under one parent state, not 10%."""
    random = np.random.default_rng(5)
    parent = random.random(rows) < 0.5
    cause = random.random(rows) < np.where(~parent & (np.arange(rows) >= fault_at), 0.6, 0.1)
    child = random.random(rows) < np.where(cause, 0.8, 0.2)
    return {
        name: [states[int(code)] for code in column]
        for (name, states), column in zip(VARIABLES.items(), (parent, cause, child), strict=True)
    }


def write_csv(path, columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def poll_now(page):
    """A page that comes back into sight polls at once."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def node(page, name):
    return page.locator(".graph").get_by_role("button", name=name, exact=True)


def answer(page, question):
    """One of the four at the top of an incident's screen."""
    return page.locator(".answer", has_text=question).locator("strong")
