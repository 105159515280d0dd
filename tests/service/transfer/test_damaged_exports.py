"""A bad file is refused with its reason, and leaves nothing."""

import io
import json
import zipfile
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pytest

from prequent.errors import InvalidInput
from prequent.mechanisms.base import Block
from prequent.model.model import Model
from prequent.model.spec import Spec
from prequent.model.state import packing, snapshot
from prequent.options import Options
from prequent.service.transfer import archive
from prequent_client import AlreadyExistsError, InvalidArgumentError, LimitExceededError
from tests.inference import cases
from tests.service.jobs.support import holed_rows
from tests.service.support import DRY, LAWN, cells


def exported(model, folder):
    model.export(path := folder / "good.prequent")
    with path.open("rb") as file:
        return archive.read(file)


@pytest.fixture(scope="module")
def good(create, tmp_path_factory):
    model = create(**LAWN)
    assert model.observe(holed_rows(3000, phases=2)).alerts
    return exported(model, tmp_path_factory.mktemp("export"))


@pytest.fixture
def refuse(client, tmp_path):
    def check(content, words, name="bad.prequent", error=InvalidArgumentError):
        is_whole = isinstance(content, archive.Archive)
        (tmp_path / name).write_bytes(b"".join(archive.write(content)) if is_whole else content)
        with pytest.raises(error, match=words):
            client.import_model("damaged", tmp_path / name)
        assert "damaged" not in [model.name for model in client.list_models()]

    return check


unpacked = lru_cache(maxsize=1)(packing.unpack)


def edited(state, edit, save=np.savez):
    header, arrays = unpacked(state)
    parts = deepcopy(arrays | {"header": header})
    edit(parts)
    parts["header"] = np.frombuffer(json.dumps(parts["header"]).encode(), np.uint8)
    save(file := io.BytesIO(), **parts)
    return pa.compress(file.getvalue(), "zstd", asbytes=True)


def setting(*path, to):
    def edit(parts):
        for key in path[:-1]:
            parts = parts[key]
        parts[path[-1]] = to

    return edit


def test_damaged_bytes(good, refuse, monkeypatch):
    content = b"".join(archive.write(good))
    refuse(b"", "not a .prequent export")
    refuse(b"network lawn {}" * 200_000, "not a .prequent export")
    refuse(content[:8] + b"\3" + content[9:], "version 3")
    refuse(content, "cannot be unpacked", "bad.prequent.gz")
    for at in (12, 20, len(content) // 2, len(content) - 1):
        refuse(content[:at], "cut short")
        refuse(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :], "checksum")
    monkeypatch.setattr("prequent.service.transfer.importing.ROOM_BESIDE_ROWS", 100 - (256 << 20))
    refuse(content, "imports up to 100", error=LimitExceededError)


def test_older_states_are_checked_too(good, refuse, create, tmp_path):
    [(row, state)] = good.older
    (other := create(**LAWN, ess=3)).observe(holed_rows(10))
    [(_, foreign)] = exported(other, tmp_path).older
    refuse(replace(good, older=[(row, b"")]), "bad frame")
    refuse(replace(good, older=[(row, state[:-9])]), "state cannot be read")
    refuse(replace(good, older=[(n, state) for n in range(33)]), "over 32 older states")
    for older in ([(3000, state)], [(row, good.state)], [(row, foreign)], [(row, state)] * 2):
        refuse(replace(good, older=older), "does not belong")


def test_a_file_without_older_states_counts_no_row_twice(create, tmp_path):
    model = create(**LAWN, forgetting="never", retain_rows=250)
    model.observe(holed_rows(1000))
    bare = replace(exported(model, tmp_path), older=())
    (path := tmp_path / "bare.prequent").write_bytes(b"".join(archive.write(bare)))
    (imported := create(network=path)).fit_em().result()
    model.fit_em().result()
    for name in ("rain", "wet"):
        found, exact = imported.table(name).counts, model.table(name).counts
        assert found.sum() == pytest.approx(exact.sum())
        assert found == pytest.approx(exact, abs=3)


LEARNER = "model.learner"
TABLES, ACCOUNT = f"{LEARNER}.dirichlet.tables", f"{LEARNER}.dirichlet.account"
WET = 2  # the first cell of `wet`, after the table of `rain`


def value(component, *path, to):
    return setting("header", "components", component, "fields", *path, to=to)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (setting("header", "format", to=99), "format 99"),
        (setting("header", "rows", to=-1), "wrong at 'rows'"),
        (setting("header", "rows", to=3000.0), "wrong at 'rows'"),
        (setting("header", "rows", to=5), "out of range"),
        (setting("header", "spec", "options", "warmup", to=2.5), "options.warmup"),
        (setting("header", "spec", "options", "ess", to=0), "ess is 0"),
        (setting("header", "design", "coders", 0, "values", to=[1, 2]), "description is wrong"),
        (setting("header", "design", "coders", 0, "values", to=list("abc")), "calls for"),
        (setting("header", "design", "edges", to=[["wet", "wet"]]), "cycle"),
        (setting("header", "components", TABLES, "version", to=2), "version 2, from a newer"),
        (setting("header", "components", "model.new", to={"version": 1, "fields": {}}), "newer"),
        (value(ACCOUNT, "blank_score", to=float("nan")), "cannot be read"),
        (value(ACCOUNT, "schedule", "stride", to=-4), "schedule.stride"),
        (value(ACCOUNT, "unscored_rows", to=10**9), "has not seen"),
        (setting(f"{ACCOUNT}:blank_score", to=np.ones(1)), "must not be an array"),
        (value(f"{LEARNER}.alerts", "spells", 0, "seen_at", to=10**9), "has not seen"),
        (value(f"{LEARNER}.alerts", "spells", 0, "sources", to=["hail"]), "column that it lacks"),
        (setting(f"{TABLES}:counts", to=np.ones((1, 8))), "tables.counts' is float64"),
        (setting(f"{ACCOUNT}:history", to=np.ones((3, 3))), "account.history' is float64"),
        (setting(f"{LEARNER}.recent:codes", to=np.array(["a"], object)), "plain numbers"),
        (setting("extra", to=np.ones(1)), "'extra' belongs to no part"),
        (setting(f"{TABLES}:extra", to=np.ones(1)), "'extra', from a newer"),
        (lambda parts: parts.pop(f"{TABLES}:counts"), "do not add up"),
        (setting(f"{TABLES}:counts", WET, to=-1), "counts' holds -1"),
        (setting(f"{TABLES}:counts", WET, to=1e9), "counts of 'wet'"),
        (setting(f"{TABLES}:skipped", (0, 0, 0), to=5), "counts of 'rain'"),
        (setting(f"{TABLES}:marginals", -1, to=3), "marginals"),
        (setting(f"{TABLES}:mixtures", (0, 0), to=7), "weights of the memories"),
        (setting(f"{TABLES}:onsets", 0, to=1e9), "onsets' holds"),
        (setting(f"{LEARNER}.crossings:swap_labels", (0, 0), to=2), "swap_labels' holds 2"),
        (setting(f"{ACCOUNT}:marginal", (0, 0), to=np.nan), "holds nan"),
        (setting(f"{LEARNER}.recent:codes", (0, 0), to=2), "state that its column lacks"),
        (setting(f"{ACCOUNT}:marks", -1, to=10**9), "marks' holds"),
        (setting(f"{LEARNER}.missing:was_blank", 0, to=1000), "was_blank' holds"),
    ],
)
def test_an_unsound_state(good, refuse, edit, words):
    refuse(replace(good, state=edited(good.state, edit)), words)


@pytest.mark.parametrize("predictor", ["stack", "tan"])
def test_every_array_is_checked(create, tmp_path, predictor):
    frame = holed_rows(300).assign(size=np.arange(300) * 7 % 311 / 3)
    model = create(warmup=200, target="wet", predictor=predictor)
    model.observe(frame)
    state = exported(model, tmp_path).state
    snapshot.load_untrusted(state)
    unchecked = []
    for name, array in packing.unpack(state)[1].items():
        # Tags and keys are hashes.
        is_index = array.dtype.kind == "i" and not name.endswith(("tags", ":keys"))
        values = (np.inf,) if array.dtype.kind == "f" else (-30_000, 30_000) if is_index else ()
        edits = [setting(name, (-1,) * array.ndim, to=value) for value in values if array.size]
        for edit in (*edits, setting(name, to=array[None])):
            with suppress(InvalidInput):
                snapshot.load_untrusted(edited(state, edit))
                unchecked.append(name)
    assert not unchecked


@pytest.mark.parametrize("seed", range(40))
def test_no_state_that_rows_can_build_is_refused(seed):
    random = np.random.default_rng(seed)
    network = cases.random_network(random)
    forgetting = ["auto", "never", "frozen", 1.0, 40.0][seed % 5]
    prior, ess = ["network", "bdeu"][seed % 2], random.choice([1e-9, 1.0, 1e12]).item()
    options = Options(prior, ess, forgetting, "all", random.choice([10, 1e30]).item())
    graph = network.graph
    model = Model.create(
        Spec(options, {v.name: v.states for v in graph.variables}, graph.edges), network
    )
    for blank_share in random.choice([0, 0, 0.3, 1], 4):
        codes = cases.random_rows(graph, random, random.integers(1, 1500), blank_share)
        weights = random.choice([0, 1e-9, 1, 1e12], codes.shape[1])
        numbers, keys = np.zeros((0, len(weights))), np.zeros(len(weights), np.int64)
        model.learner.learn(Block(codes, weights, numbers, keys))
        state = snapshot.dump(model)
        assert snapshot.dump(snapshot.load_untrusted(state)) == state


def test_sizes_are_checked_before_unpacking(good, refuse, monkeypatch):
    refuse(replace(good, state=edited(good.state, len, np.savez_compressed)), "is packed")
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped, zipped.open("a.npy", "w") as member:
        claim = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
        np.lib.format.write_array_header_1_0(member, claim)
    refuse(replace(good, state=pa.compress(file.getvalue(), "zstd", asbytes=True)), "its shape")
    refuse(replace(good, state=b"not zstd"), "state cannot be read")
    monkeypatch.setattr(packing, "MAX_UNPACKED_BYTES", 1000)
    refuse(good, "unpacks to over 1,000", error=LimitExceededError)


def test_bad_rows_and_alerts(good, refuse, create, tmp_path):
    refuse(replace(good, rows=[b"\xff"]), "not a valid Rows")
    refuse(replace(good, rows=[*good.rows, *good.rows]), "more rows than")
    alert = good.alerts[0]
    for change, words in (
        ({"id": 2}, "has the id 2"),
        ({"evidence": float("inf")}, "alert 1 is wrong at 'evidence'"),
        ({"support": float("nan")}, "at 'support'"),
        ({"size": -1e300}, "at 'size'"),
        ({"summary": "\ud800"}, "alert 1 is wrong: Invalid JSON"),
        ({"effects": [1]}, "at 'effects.0'"),
        ({"statement": {"where": [{"terms": [{"column": "rain"}]}]}}, "at 'statement.where.0'"),
        (
            {"statement": {"counted": {"terms": [{"column": "rain"}], "low": float("nan")}}},
            "at 'statement.counted'",
        ),
        ({"raised_at": 3000}, "never saw"),
        ({"model_id": 1}, "at 'model_id'"),
        ({"state": "dozing"}, "at 'state'"),
        ({"outcome": "forgotten"}, "at 'outcome'"),
        ({"ended_at": -1}, "at 'ended_at'"),
        ({"acknowledged": 1}, "at 'acknowledged'"),
        ({"node": None}, "at 'node'"),
    ):
        refuse(replace(good, alerts=[alert | change]), words)
    refuse(replace(good, versions=[good.versions[0] | {"edges": [["a"]]}]), "at 'edges.0.1'")
    refuse(replace(good, events=good.events[::-1]), "event 2 has the sequence")
    warming = exported(create(variables=LAWN["variables"], warmup=3), tmp_path)
    refuse(replace(warming, rows=[cells(DRY, DRY, DRY).SerializeToString()]), "overfull")
    refuse(replace(warming, rows=[cells({"rain": "hail"}).SerializeToString()]), "'hail'")


FEED = {"feed": "file", "messages": 1, "rows_learned": 1, "set_aside": 0, "updated_at": 1.0}
FEED |= {"unknown_columns": {}, "habits": {}, "gaps": []}
PLACE = {"feed": "file", "part": "file", "at_offset": 1, "generation": "", "mark": ""}


@pytest.mark.parametrize(
    ("records", "words"),
    [
        ({"feeds": [7]}, "feed 1 is wrong"),
        ({"feeds": [FEED, FEED]}, "the same feed twice"),
        ({"feeds": [FEED | {"habits": {"x": ["kg", [1]]}}]}, "at 'habits"),
        ({"feeds": [FEED | {"gaps": [[1e300, "lost"]]}]}, "at 'gaps"),
        ({"feeds": [FEED | {"unknown_columns": {"\ud800": ""}}]}, "feed 1 is wrong"),
        ({"positions": [PLACE | {"at_offset": 2**63}]}, "at 'at_offset"),
        ({"positions": [PLACE | {"mark": "\0"}]}, "at 'mark"),
        ({"detectors": [{"name": "a", "settings": {}}]}, "at 'settings"),
        ({"detectors": [{"name": "a", "settings": {"choice": {}, "refit_rows": 0}}]}, "refit_rows"),
    ],
)
def test_unsound_feeds_and_detectors(good, refuse, records, words):
    refuse(replace(good, **records), words)


def test_an_attached_detector_goes_on_in_the_import(client, create, tmp_path):
    model = create(**LAWN)
    model.observe(holed_rows(300))
    attached = model.attach_detector(name="odd", refit_rows=500)
    model.export(path := tmp_path / "own.prequent")
    twin = client.import_model(f"{model.name}-twin", path)
    assert twin.attach_detector(name="odd", refit_rows=500) == attached
    with pytest.raises(AlreadyExistsError):
        twin.attach_detector(name="odd")
    twin.observe(holed_rows(50))
    assert min(own.row for own in twin.strangest(wait=60)) >= 300
