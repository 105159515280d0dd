"""The commands that search for a graph, set it and ask about it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from prequent.cli import options as opt
from prequent.cli.commands.jobs import follow
from prequent.cli.commands.models import say_model
from prequent.cli.commands.plugins import Method, PluginOptions, plugin_options
from prequent.cli.commands.watch import fed_locally
from prequent.cli.connection import connect
from prequent.cli.output.terminal import heading, note, progress, say, say_json, say_table
from prequent.cli.output.wording import columns_of, note_set_aside, say_graph
from prequent.cli.output.writing import writing
from prequent.cli.registry import Topic, command
from prequent.errors import InvalidInput, counted

if TYPE_CHECKING:
    from prequent.tabular import Layout
    from prequent_client import Model, SearchResult

_LEAST_SHOWN = 0.05
_ALL_ROWS = 10**12


def _names(what: str, *flags: str) -> Any:
    return Option(*flags, metavar="NAME", help=f"{what} Repeatable.")


def _edges(what: str) -> Any:
    return Option(metavar="PARENT->CHILD", help=f"{what} Repeatable.")


Given = Annotated[list[str] | None, _names("A node that is observed.")]
Version = Annotated[int | None, Option(metavar="N", help="The graph of this version.")]


@command(Topic.GRAPHS)
def search(
    name: Annotated[
        str | None, Argument(metavar="[MODEL]", help="The model whose rows to use.")
    ] = None,
    sources: Annotated[
        list[str] | None,
        Option(
            "--file",
            metavar="SOURCE",
            help="Use the rows of a file, folder or database, with no server. Repeatable.",
        ),
    ] = None,
    method: Method = None,
    score: Annotated[
        str | None, Option(metavar="NAME", help="A score that `plugins` lists.")
    ] = None,
    options: PluginOptions = None,
    require: Annotated[list[str] | None, _edges("An edge that must be there.")] = None,
    forbid: Annotated[list[str] | None, _edges("An edge that must not.")] = None,
    tiers: Annotated[
        list[str] | None,
        Option("--tier", metavar="NAME,NAME", help="Nodes that come together. Earliest first."),
    ] = None,
    max_parents: Annotated[int | None, Option(metavar="N", help="For each node.")] = None,
    edge_prior: Annotated[
        float | None, Option(metavar="P", help="The prior of each edge (0.5).")
    ] = None,
    from_current: Annotated[
        bool, Option("--from-current", help="Start at the model's graph.")
    ] = False,
    nodes: Annotated[list[str] | None, _names("Only this node.", "--node")] = None,
    lags: Annotated[bool | None, Option(help="Offer previous values as parents.")] = None,
    first_row: opt.FirstRow = 0,
    bootstrap: Annotated[
        int, Option(metavar="N", help="Resample so often, for edge strengths.")
    ] = 0,
    block_rows: Annotated[int | None, Option(metavar="ROWS", help="Resample in blocks.")] = None,
    chains: Annotated[int | None, Option(metavar="N", help="For a sampler (4).")] = None,
    draws: Annotated[int | None, Option(metavar="N", help="From each chain (1,000).")] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="Stop early (600).")] = None,
    seed: opt.Seed = 0,
    apply: Annotated[bool, Option("--apply", help="Give the model the graph.")] = False,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="With --file, save the network, as in net.bif.")
    ] = None,
    *,
    file_flags: opt.FileFlags,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Learn a graph from a model's rows, or from a file.

    Ctrl-C cancels the search. With a model, the text ends with the edges that the result adds,
    removes or reverses. In the JSON, a probability is [a, b, p].
    """
    if (name is None) == (not sources):
        raise InvalidInput("give either a MODEL or --file")
    if name:
        file_flags.refuse_selection()
    if (sources and (apply or from_current)) or (name and save):
        raise InvalidInput("--apply and --from-current go with a MODEL, and --save with --file")
    asked = {
        "score": score,
        "options": plugin_options(options),
        "required": [opt.edge(text, "--require") for text in require or ()],
        "forbidden": [opt.edge(text, "--forbid") for text in forbid or ()],
        "tiers": [[node.strip() for node in tier.split(",")] for tier in tiers or ()],
        "max_parents": max_parents,
        "edge_prior": edge_prior,
        "start": "current" if from_current else None,
        "columns": nodes,
        "lags": lags,
        "first_row": first_row,
        "bootstrap": bootstrap,
        "block_rows": block_rows,
        "chains": chains,
        "draws": draws,
        "time_limit": time_limit,
        "seed": seed,
        "apply": apply or bool(save),
    }
    with _model(name, sources, file_flags.layout(), server) as model:
        before = model.info()
        found = follow(model.search(method, **asked), "Searching")
        if save:
            with writing(save):
                model.export(save)
    if as_json:
        say_json(found)
    else:
        _say_found(found, nodes or columns_of(before), apply)
        if name and not nodes:
            _say_changes(before.edges, found.edges, apply)


@command(Topic.GRAPHS)
def set_graph(
    name: opt.ModelName,
    edges: opt.Edges = None,
    no_edges: opt.NoEdges = False,
    version: Version = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Give a model another graph, and rebuild its tables."""
    if bool(edges) + no_edges + (version is not None) != 1:
        raise InvalidInput("give one of --edge, --no-edges and --version")
    chosen = [opt.edge(text) for text in edges or ()] if version is None else version
    with connect(server) as client, progress("Rebuilding the tables"):
        info = client.model(name).set_edges(chosen)
    (say_json if as_json else say_model)(info)


@command(Topic.GRAPHS)
def graph(
    name: opt.ModelName,
    version: Version = None,
    since: Annotated[
        int | None, Option(metavar="N", help="Say how it differs from version N.")
    ] = None,
    nodes: Annotated[list[str] | None, _names("Give this node's Markov blanket.", "--node")] = None,
    others: Annotated[
        list[str] | None, _names("Say if --node is d-separated from this.", "--from")
    ] = None,
    given: Given = None,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Show a graph's CPDAG, blankets, d-separations or changes."""
    if (others and not nodes) or (given and not others):
        raise InvalidInput("--from needs --node, and --given needs --from")
    with connect(server) as client:
        model, chosen = client.model(name), "current" if version is None else version
        found: dict[str, Any] = {} if nodes or since is not None else vars(model.cpdag(chosen))
        if since is not None:
            found |= vars(model.compare_graphs(since, chosen))
        if nodes and others:
            found["d_separated"] = model.d_separated(nodes, others, given or (), chosen)
        elif nodes:
            found["markov_blanket"] = model.markov_blanket(nodes, chosen)
    if as_json:
        say_json(found)
        return
    for title, finding in found.items():
        say(
            f"{title.replace('_', ' ')}: {len(finding) if isinstance(finding, list) else finding}",
            "bold",
        )
        for each in finding if isinstance(finding, list) else ():
            link = " -- " if title == "undirected" else " -> "
            say(f"  {each if isinstance(each, str) else link.join(each)}")


@command(Topic.GRAPHS)
def independence(
    name: opt.ModelName,
    first: Annotated[str, Argument(metavar="NODE", help="One node.")],
    second: Annotated[str, Argument(metavar="OTHER", help="The other.")],
    given: Given = None,
    test: Annotated[str, Option(metavar="NAME", help="g2, chi2 or permutation.")] = "g2",
    permutations: Annotated[int | None, Option(metavar="N", help="How many (1,000).")] = None,
    first_row: opt.FirstRow = 0,
    seed: opt.Seed = 0,
    server: opt.Server = opt.DEFAULT_SERVER,
    as_json: opt.AsJson = False,
) -> None:
    """Test whether two nodes are independent in the retained rows."""
    options = {"test": test, "permutations": permutations, "first_row": first_row, "seed": seed}
    with connect(server) as client:
        found = client.model(name).test_independence(first, second, given or (), **options)
    if as_json:
        say_json(found)
    else:
        freedom, rows = counted(found.degrees, "degree"), counted(found.rows, "row")
        say(
            f"p = {found.p_value:.3g}: {found.statistic:,.3f} with {freedom} of freedom, on {rows}."
        )


@contextmanager
def _model(
    name: str | None, sources: list[str] | None, layout: "Layout", server: str
) -> Iterator["Model"]:
    from prequent.cli.reading import open_source

    if not sources:
        with connect(server) as client:
            yield client.model(name or "")
        return
    with (
        open_source(sources, layout) as source,
        fed_locally(
            source, {"edges": [], "forgetting": "never", "retain_rows": _ALL_ROWS}, "Reading"
        ) as (model, tally),
    ):
        for column, reason in model.info().ignored.items():
            note(f"Column {column!r} is left out: {reason}.")
        note_set_aside(tally, "and left out of the search")
        yield model


def _say_changes(old: list[tuple[str, str]], new: list[tuple[str, str]], is_applied: bool) -> None:
    before, after = set(old), set(new)
    changes = [
        *(("reverses" if (b, a) in after else "removes", a, b) for a, b in before - after),
        *(("adds", a, b) for a, b in after - before if (b, a) not in before),
    ]
    heading("Against the model's graph, it" if changes else "That is the model's own graph.")
    for verb, parent, child in sorted(changes):
        say(f"  {verb} {parent} -> {child}")
    if changes and not is_applied:
        say("The model is unchanged. To give it this graph, search with --apply.")


def _say_found(found: "SearchResult", columns: list[str], is_applied: bool) -> None:
    rows = counted(found.rows, "row")
    say(f"{found.search} found a {found.score_name} of {found.score:,.3f} on {rows}.", "bold")
    if found.stopped != "finished":
        say("Note: the time limit ended it.", "yellow")
    for remark in found.notes:
        say(f"Note: {remark}.", "yellow")
    say_graph(columns, found.edges)
    if found.undirected:
        heading("These edges fit as well the other way round")
        for parent, child in found.undirected:
            say(f"  {parent} -- {child}")
    if found.graphs:
        heading(f"Edge probabilities, over {counted(found.graphs, 'graph')}")
        shares = found.edge_probabilities
        likely = sorted(shares, key=lambda edge: -found.strength(*edge))
        say_table(
            ["edge", "this way", "either way"],
            (
                [" -> ".join(e), shares[e], found.strength(*e)]
                for e in likely
                if shares[e] >= _LEAST_SHOWN
            ),
        )
    if checks := found.diagnostics:
        geweke = ", ".join(f"{z:.1f}" for z in checks.geweke)
        say(f"Gelman-Rubin {checks.gelman_rubin:.3f}; Geweke {geweke}.")
    if is_applied:
        heading(f"The model uses this graph from row {found.applied_at:,} on.")
