"""The tutorials' commands run, and print what the pages quote."""

import gzip
import shutil

import pytest

from tests.alertmanager import alertmanager  # noqa: F401
from tests.manual import ROOT, Reader, is_quoted
from tests.service.support import Process, wait_until


@pytest.fixture
def reader(tmp_path):
    return Reader(tmp_path)


@pytest.fixture
def serve(reader, client):
    return {"prequent serve": lambda: reader.variables.update(PREQUENT_SERVER=client.address)}


def unpacked(path):
    return gzip.decompress(path.read_bytes()).decode()


def test_tracing_an_incident(reader, serve, data):
    def download():
        header, rows = unpacked(data / "streams" / "elec2_raw.csv.gz").split("\n", 1)
        attributes = "".join(f"@attribute {name} numeric\n" for name in header.split(","))
        arff = f"@relation electricity\n\n{attributes}\n@data\n{rows}"
        (reader.folder / "ElectricityOriginal.arff").write_text(arff)

    assert "Acknowledged" in reader.follow("tutorials/incident.md", serve | {"curl": download})


def test_improving_a_network(reader, serve, data):
    def download():
        shutil.copy(data / "formats" / "asia_genie.xdsl", reader.folder / "asia.xdsl")
        (reader.folder / "asia.csv").write_text(unpacked(data / "reference" / "asia.csv.gz"))

    assert "Exported" in reader.follow("tutorials/network.md", serve | {"curl": download})


def test_writing_a_plugin(reader, data, monkeypatch):
    server = Process(reader.folder / "prequent.db")

    def serve():
        monkeypatch.setenv("PYTHONPATH", reader.python_path)
        reader.variables["PREQUENT_SERVER"] = server.start().address

    def download():
        (reader.folder / "asia.csv").write_text(unpacked(data / "reference" / "asia.csv.gz"))

    try:
        stand_ins = {"prequent serve": serve, "Rscript": download}
        assert "rare_pairs" in reader.follow("tutorials/plugin.md", stand_ins)
    finally:
        if server.child:
            server.kill()


def test_being_paged(reader, alertmanager):  # noqa: F811
    server = Process(reader.folder / "prequent.db", config=reader.folder / "prequent.toml")
    looks = iter(["firing", "resolved"])

    def serve():
        if server.child:
            server.kill()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ALERTMANAGER_URL", alertmanager.url)
            reader.variables["PREQUENT_SERVER"] = server.start().address
        assert alertmanager.notified("resolved") == []

    def look():
        status = next(looks)
        wait_until(lambda: alertmanager.notified(status))
        assert len(alertmanager.firing()) == (status == "firing")

    try:
        reader.follow("tutorials/paged.md", {"prequent serve": serve, "curl": look})
    finally:
        if server.child:
            server.kill()
    (page,), (end,) = map(alertmanager.notified, ("firing", "resolved"))
    assert page["labels"] == end["labels"]
    assert "user.os is android, it was failed" in page["annotations"]["summary"]
    assert page["generatorURL"].startswith("http://127.0.0.1:8051/")
    assert end["annotations"]["outcome"] == "recovered"
    assert not any(b"@example.com" in path.read_bytes() for path in reader.folder.glob("*.db*"))


def test_checking_a_nightly_export(reader):
    assert "exit 1" in reader.follow("tutorials/nightly.md")


def test_finding_why_a_classifier_got_worse(reader):
    assert "exit 1" in reader.follow("tutorials/worse_model.md")


def test_no_tutorial_goes_untested():
    pages = {page.name for page in (ROOT / "docs" / "tutorials").iterdir()}
    assert pages == {
        "incident.md",
        "network.md",
        "nightly.md",
        "paged.md",
        "plugin.md",
        "worse_model.md",
    }


@pytest.mark.parametrize(
    ("quote", "holds"),
    [
        ("a 1\nb 2", True),
        ("a ...", True),
        ("...\nb 2", True),
        ("a 1", False),
        ("...b...a...", False),
    ],
)
def test_a_quote_must_be_true(quote, holds):
    assert is_quoted("a    1\nb    2\n", quote) == holds
