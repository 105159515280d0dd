import signal

from tests.service.jobs.support import EXACT, everything, holed_rows


def test_fit_jobs_and_cancel(cli, create):
    model = create(**EXACT, retain_rows=200)
    assert "No jobs" in cli("jobs", model.name).out
    assert "observed none" in cli("fit", model.name).error
    model.observe(holed_rows(300))
    report = cli("fit", model.name, "--report-only", "--max-passes", 1, "--json").json
    assert (report["stopped"], report["rows"], report["applied_at"]) == ("pass_limit", 200, None)
    text = cli("fit", model.name).out
    assert "Converged at pass" in text and "Rows before 100" in text
    assert cli("jobs", model.name, "--json").json[0]["result"] == report
    assert cli("jobs", model.name).out.count("succeeded") == 2
    assert "already ended" in cli("cancel", model.name, 1).out
    assert "no job 9" in cli("cancel", model.name, 9).error


def test_ctrl_c_and_cancel_end_a_fit(cli, spawn, create, gate):
    model = create(**EXACT)
    model.observe(holed_rows(300))
    fitting = spawn("fit", model.name)
    gate.wait_for()
    assert cli("cancel", model.name, model.fit_em().id, "--json").json["state"] == "cancelled"
    fitting.send_signal(signal.SIGINT)
    assert fitting.wait(60) == 130 and "Cancelled job 1" in fitting.stderr.read()
    assert model.job(1).status().state == "cancelled"


def test_export_and_import(cli, client, create, tmp_path):
    model, path = create(**EXACT), tmp_path / "lawn.prequent"
    model.observe(holed_rows(300))
    assert cli("export", model.name, path, "--json").json["bytes"] == path.stat().st_size
    assert cli("import", f"{model.name}-a", path, "--json").json["rows"] == 300
    assert "300 rows" in cli("create", f"{model.name}-b", "--network", path).out
    assert everything(client.model(f"{model.name}-a")) == everything(model)
    assert "Exported" in cli("export", model.name, tmp_path / "lawn.dot").out
    assert "cannot write" in cli("export", model.name, tmp_path / "no" / "lawn.bif").error
    assert "cannot read" in cli("import", "new", tmp_path / "no.prequent").error
    assert "not a .prequent" in cli("import", "new", tmp_path / "lawn.dot").error
