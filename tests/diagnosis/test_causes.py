import numpy as np
import pytest

from bench.faults import FAULTS, plant
from bench.support import draw_codes, load_network, to_frame
from tests.model.support import COIN, disturbed, stream, tosses

STREAMS = ["elec2", "elec2_raw", "bank", "noaa_weather", "bike_sharing_hour", "airlines_2007_part"]
CALENDAR = {"yr", "season", "mnth", "weekday", "month", "day_of_week", "DayofMonth", "DayofWeek"}


@pytest.mark.parametrize(
    ("fault", "kind"),
    [("swap", "recording"), ("shuffle", "recording"), ("stuck", "stuck"), ("blank", "missing")],
)
@pytest.mark.parametrize("name", ["HR", "VENTALV", "LVEDVOLUME"])
def test_a_broken_sensor_is_blamed_and_not_its_children(create, data, name, fault, kind):
    network, random = load_network("alarm"), np.random.default_rng(0)
    frame = to_frame(network, draw_codes(network, 12_000, random)).astype(object)
    model = create(network=data / "networks/alarm.bif")
    model.observe(frame[:8000])
    model.observe(plant(fault, frame[8000:], name, frame[:8000], random))
    (alert,) = model.alerts()
    assert (alert.node, alert.kind) == (name, kind)
    assert alert.severity != "low"
    assert alert.changed_at == pytest.approx(8000, abs=30)
    children = {child for parent, child in network.graph.edges if parent == name}
    assert set(alert.effects) <= children
    assert alert.effects or fault == "blank"


def test_a_wrong_imported_table_is_a_misfit_while_the_model_learns(create, data):
    network = load_network("alarm")
    codes = draw_codes(disturbed(network, "PVSAT"), 50_000, np.random.default_rng(1))
    model = create(network=data / "networks/alarm.bif")
    model.observe(to_frame(network, codes))
    (alert,) = model.alerts()
    assert (alert.node, alert.kind, alert.changed_at) == ("PVSAT", "misfit", 0)
    assert alert.row < 200


def test_an_alert_opens_escalates_and_settles(create):
    model = create(variables=COIN)
    result = model.observe(tosses((0.01, 20_000), (0.08, 260), (0.9, 3000), (0.01, 500), seed=3))
    (opened,), last = result.alerts, result.revisions[-1]
    assert (opened.state, opened.revision, opened.severity) == ("open", 0, "medium")
    assert (last.id, last.state, last.severity) == (opened.id, "settled", "high")
    assert [alert.revision for alert in result.revisions] == list(range(1, last.revision + 1))
    assert model.alerts() == [last]


def test_a_stuck_or_rescaled_number_stays_open_until_it_is_put_right(create):
    values = np.random.default_rng(2).normal(20, 3, 12_000)
    values[4000:5500], values[8000:9500] = values[4000], values[8000:9500] * 100
    model = create()
    model.observe({"heat": values[:5400]})
    assert [(alert.kind, alert.state) for alert in model.alerts()] == [("stuck", "open")]
    model.observe({"heat": values[5400:]})
    found = [(alert.kind, alert.state, round(alert.changed_at, -2)) for alert in model.alerts()]
    assert found == [("stuck", "settled", 4000), ("range", "settled", 8000)]


def test_a_run_that_is_nearly_as_long_as_the_recent_rows_is_told_with_its_own_value(create):
    values = np.random.default_rng(0).normal(size=22_400)
    values[3008:4288] = values[18_000:] = 0.5
    values[17_808] = np.nan  # the oldest recent row, once the second run is found
    model = create()
    model.observe({"heat": values})
    last = [alert for alert in model.alerts() if alert.kind == "stuck"][-1]
    assert last.summary.startswith("heat has been stuck at 0.5 since about row 18,000: 3,904 rows")


@pytest.mark.parametrize("held_at", [0.5, 50.0])
def test_a_number_that_is_held_on_purpose_is_neither_stuck_nor_out_of_range(create, held_at):
    model = create(warmup=500)
    model.observe({"heat": np.random.default_rng(2).normal(size=1000)})
    assert model.observe({"heat": np.full(300, held_at)}, do="heat").alerts == []
    assert model.observe({"heat": np.full(300, held_at)}).alerts


def test_adult_test_after_adult_train_is_one_new_value_alert(create, data):
    model = create()
    model.observe(stream(data, "adult_train"))
    model.observe(stream(data, "adult_test"))
    assert [(a.node, a.kind, a.changed_at) for a in model.alerts()] == [
        ("income", "new_value", 32_561)
    ]


def test_a_steady_trickle_of_new_values_is_no_alert(create):
    places = np.random.default_rng(3).zipf(1.7, 60_000) % 450
    assert create().observe({"place": [f"place {number}" for number in places]}).alerts == []


@pytest.mark.parametrize("name", STREAMS)
def test_real_streams_raise_no_alert_on_the_calendar_and_none_when_shuffled(create, data, name):
    frame, model = stream(data, name), create()
    assert model.observe(frame).alerts
    assert {alert.node for alert in model.alerts()}.isdisjoint(CALENDAR)
    assert create().observe(frame.sample(frac=1, random_state=1)).alerts == []


def test_the_day_on_which_a_thermometer_stuck_is_found(create, data):
    model = create()
    model.observe(stream(data, "bike_sharing_hour"))
    (alert,) = [a for a in model.alerts(node="atemp") if a.changed_at == 14_131]
    assert (alert.outcome, alert.ended_at) == ("recovered", 14_155)


@pytest.mark.parametrize("fault", [fault for fault in FAULTS if fault != "swap"])
def test_a_fault_planted_in_a_wandering_stream_is_named(create, data, fault):
    frame, model = stream(data, "noaa_weather"), create()
    model.observe(frame[:7000])
    model.observe(
        plant(fault, frame[7000:7300], "dew_point", frame[:7000], np.random.default_rng(4))
    )
    assert [alert.node for alert in model.alerts() if alert.row >= 7000] == ["dew_point"]
