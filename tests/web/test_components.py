import itertools
import re
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from prequent.network.files import read_network
from prequent.web import STATIC, index_page, plotly_script
from tests.support import http_client

LAY_OUT = """async ([names, edges]) => {
    const { layOut } = await import("./components/layout.js");
    const nodes = names.map((name) => ({ name, width: 80, height: 26 }));
    const { places, bends } = layOut(nodes, edges.map(([parent, child]) => ({ parent, child })));
    return [Object.fromEntries(places), bends];
}"""


def lay_out(page, names, edges):
    """Checks that no nodes overlap, and gives each edge's points."""
    places, bends = page.evaluate(LAY_OUT, [list(names), [list(edge) for edge in edges]])
    for a, b in itertools.combinations(places.values(), 2):
        assert abs(a["x"] - b["x"]) >= 80 or abs(a["y"] - b["y"]) >= 26
    return [[places[a], *via, places[b]] for (a, b), via in zip(edges, bends, strict=True)]


def crossings(routes):
    steps = [step for route in routes for step in itertools.pairwise(route)]
    return sum(
        a["y"] == c["y"] and (a["x"] - c["x"]) * (b["x"] - d["x"]) < 0
        for (a, b), (c, d) in itertools.combinations(steps, 2)
    )


def test_the_layout_points_down_with_no_overlap_and_few_crossings(page, data):
    page.goto("/")
    tree = [
        (str(child // 2), str(child)) for child in (9, 4, 14, 7, 2, 12, 5, 15, 3, 8, 11, 6, 13, 10)
    ]
    assert crossings(lay_out(page, {name: 0 for edge in tree for name in edge}, tree)) == 0
    assert len(lay_out(page, "abc", ["ab", "bc", "ca", "ba"])) == 4
    for name, most in (("alarm", 10), ("andes", 750)):
        graph = read_network((data / "networks" / f"{name}.bif").read_bytes(), "bif").graph
        routes = lay_out(page, graph.names, graph.edges)
        assert all(a["y"] < b["y"] for route in routes for a, b in itertools.pairwise(route))
        assert crossings(routes) <= most


def test_news_does_not_cut_short_the_rest_after_a_slow_read(page):
    page.clock.install(time=0)
    page.goto("/")
    page.clock.pause_at(3_600)
    page.evaluate("""async () => {
        const { poll } = await import("./lib/poll.js");
        window.reads = 0;
        const read = () => new Promise((done) => (window.reads++, setTimeout(done, 2_000)));
        const { soon } = poll(read, { seconds: 600, signal: new AbortController().signal });
        setInterval(soon, 1_500);
    }""")
    for milliseconds, reads in ((21_000, 1), (2_000, 2)):
        page.clock.run_for(milliseconds)
        assert page.evaluate("window.reads") == reads


def test_a_wheel_holds_every_static_file():
    root = STATIC.parents[3]
    held = {Path(file.path) for file in WheelBuilder(str(root)).recurse_included_files()}
    assert {path for path in STATIC.rglob("*") if path.is_file()} <= held


def test_plotly_is_served_from_its_wheel_and_can_be_cached(endpoints):
    with http_client(endpoints.http) as web:
        first = web.get("/plotly.min.js")
        assert first.content == plotly_script().read_bytes()
        again = web.get("/plotly.min.js", headers={"if-none-match": first.headers["etag"]})
        assert again.status_code == 304


def test_the_page_holds_the_style_ids_of_whichever_plotly_is_installed(tmp_path, monkeypatch):
    script = tmp_path / "plotly.min.js"
    script.write_text(f'if(!document.getElementById("{"0f" * 32}")){{}}')
    monkeypatch.setattr("prequent.web.plotly_script", lambda: script)
    assert re.findall(r'id="(\w{32,})"', index_page.__wrapped__()) == ["0f" * 32]


def test_no_script_turns_text_into_markup_or_code():
    sinks = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write|\beval\(|DOMParser")
    scripts = list(STATIC.rglob("*.js"))
    assert scripts
    assert [path.name for path in scripts if sinks.search(path.read_text("utf-8"))] == []


def test_focus_survives_new_children(page):
    page.goto("/")
    assert page.evaluate("""async () => {
        const { arrange, h, replace } = await import("./lib/dom.js");
        const [list, plain] = [document.body.appendChild(h("div")), h("button", null, "plain")];
        const keyed = (text) => h("button", { "data-key": '"] <b>' }, text);
        replace(list, keyed("old")).firstChild.focus();
        replace(list, plain, keyed("new"));
        const heir = document.activeElement.textContent;
        plain.focus();
        arrange(list, [...list.children].reverse());
        return [heir, document.activeElement.textContent, list.textContent];
    }""") == ["new", "plain", "newplain"]


def test_every_export_and_style_rule_is_used():
    def read(pattern):
        return "".join(path.read_text("utf-8") for path in STATIC.rglob(pattern))

    scripts, styles = read("*.js") + read("*.html"), read("*.css")
    imported = set(re.findall(r"\w+", " ".join(re.findall(r"^import \{.*\}", scripts, re.M))))
    exported = set(
        re.findall(r"^export (?:async )?(?:function\*?|const|class) (\w+)", scripts, re.M)
    )
    assert exported - imported == {"mount"}  # a tab's, which is imported when it is opened
    scripts += (STATIC.parent / "diff_report.py").read_text("utf-8")  # a page with no script
    assert set(re.findall(r"\.([a-z][a-z-]+)", styles)) <= set(re.findall(r"[a-z-]+", scripts))


def test_rounded_numbers_stay_apart_and_in_order(page):
    page.goto("/")
    bins, numbers = page.evaluate("""async () => {
        const { briefBins } = await import("./lib/bins.js");
        const { figure } = await import("./explore/scales.js");
        return [
            briefBins(["< -0.123456789", "[1012, 1013.25)", ">= 2.718281828e-07"], [-0.12341]),
            [figure(1013.25, 0.05), figure(52.52013, 1e-5), figure(0.123456), figure(123456.7)],
        ];
    }""")
    assert bins == ["< -0.12345…", "[1012, 1013.25)", ">= 2.718…e-07"]
    assert numbers == ["1,013.25", "52.52013", "0.1235", "123,457"]
