"""Multiple imputation, Rubin's rules and the missingness report."""

from dataclasses import asdict

import grpc
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from prequent_client import InvalidArgumentError, pool
from prequent_client.v1 import imputation_pb2
from tests.service.impute.support import blanked


def test_rubins_rules_on_a_worked_case(client):
    # Within 2, between 1, total 10 / 3, of which 0.4 is from the blanks.
    found = pool([1, 2, 3], [1, 2, 3])
    reach = stats.t(12.5).ppf(0.975) * (10 / 3) ** 0.5
    wanted = 2, (10 / 3) ** 0.5, 2 - reach, 2 + reach, 12.5, 2, 1, (2 / 3 + 2 / 15.5) / (5 / 3)
    assert tuple(asdict(found).values()) == pytest.approx(wanted)
    small = 11 / 13 * 10 * 0.6
    request = imputation_pb2.PoolEstimatesRequest(
        estimates=[1, 2, 3], variances=[1, 2, 3], degrees=10
    )
    assert client._stub.PoolEstimates(request).degrees == pytest.approx(
        12.5 * small / (12.5 + small)
    )
    with pytest.raises(grpc.RpcError, match="at least two copies"):
        client._stub.PoolEstimates(imputation_pb2.PoolEstimatesRequest())


def test_copies_that_agree_give_the_usual_interval():
    found = pool([[5, 1], [5, 1]], [[4, 0], [4, 0]])
    assert found.upper == pytest.approx([5 + 2 * stats.norm.ppf(0.975), 1])
    assert found.missing_information.tolist() == [0, 0]
    for estimates, variances in (([1, np.nan], [1, 1]), ([1, 2], [1, -1]), ([1, 2], [1])):
        with pytest.raises(InvalidArgumentError):
            pool(estimates, variances)


@pytest.mark.parametrize("method", [None, "random_draw", "hot_deck"])
def test_the_pooled_error_is_that_of_the_observed_rows(create, method):
    rows = {"side": np.array([1] * 40 + [0] * 60 + [np.nan] * 200)}
    (model := create(variables={"side": [0, 1]}, forgetting="never")).observe(rows)
    several = model.impute_multiple(rows, method, copies=100, seed=0)
    found = several.pool(lambda own: (own["side"].mean(), own["side"].var() / 300))
    # One filled copy would claim 0.028, and copies with fixed tables 0.036.
    assert found.standard_error == pytest.approx((0.24 / 100) ** 0.5, rel=0.12)
    assert found.estimate == pytest.approx(0.4, abs=0.02)


def test_cells_that_the_model_filled_in_itself_do_not_narrow_the_interval(create):
    """`coin` says nothing of `side`, but has the model count a guess at each blank."""
    side = np.tile([1, 1, 0, 0, 0, *[np.nan] * 20], 20)
    rows = {"side": side, "coin": np.arange(500) // 25 % 2}
    variables = dict.fromkeys(rows, (0, 1))
    (model := create(variables=variables, edges=[("side", "coin")])).observe(rows)
    several = model.impute_multiple(rows, copies=100, seed=0)
    found = several.pool(lambda copy: (copy["side"].mean(), copy["side"].var() / 500))
    assert found.standard_error == pytest.approx((0.24 / 100) ** 0.5, rel=0.15)


def in_runs(random, size, length, chances):
    starts = np.cumsum(random.random(size) < 1 / length)
    return random.choice(len(chances), starts[-1] + 1, p=chances)[starts]


@pytest.mark.parametrize("length", [10, 200])
def test_outages_are_not_put_down_to_a_column_that_also_comes_in_runs(create, length):
    random, verdicts = np.random.default_rng(length), []
    model = create(variables={"shift": [0, 1, 2], "heat": [0, 1]}, edges=[])
    for _ in range(40):
        is_out = in_runs(random, 10_000, length, [0.8, 0.2])
        shift = in_runs(random, 10_000, length, [0.5, 0.3, 0.2])
        rows = {"shift": shift, "heat": np.where(is_out, np.nan, 1)}
        verdicts.append(model.missingness(rows)["heat"].verdict)
    assert verdicts.count("MAR") <= 2


def test_a_cause_of_blanks_is_found_in_rows_that_are_sorted_by_it(create):
    shift = np.repeat([0, 1, 2], 1000)
    is_out = np.random.default_rng(0).random(3000) < np.where(shift == 2, 0.2, 0.1)
    model = create(variables={"shift": [0, 1, 2], "heat": [0, 1]}, edges=[])
    found = model.missingness({"shift": shift, "heat": np.where(is_out, np.nan, 1)})["heat"]
    assert [predictor.column for predictor in found.predictors] == ["shift"]


def test_copies_need_a_method_that_draws(staff):
    with pytest.raises(InvalidArgumentError, match="draws none"):
        staff.impute_multiple({}, "most_probable")
    with pytest.raises(InvalidArgumentError, match="at least 2 copies"):
        staff.impute_multiple({}, copies=1)


def test_the_report_names_the_cause_and_not_its_proxies(staff, people):
    random, rows = np.random.default_rng(0), people.astype(object)
    rows.loc[random.random(600) < np.where(people.job == "boss", 0.8, 0.1), "kids"] = None
    rows.loc[random.random(600) < 0.2, ["age", "pay"]] = None
    report = staff.missingness(rows.drop(columns="owner"))
    verdicts = {name: own.verdict for name, own in report.columns.items()}
    assert verdicts == {"age": "MCAR", "kids": "MAR", "owner": "always_blank", "pay": "MCAR"}
    assert (report["age"].blank_with, report["kids"].blank_with) == (["pay"], [])
    [cause], is_blank = report["kids"].predictors, rows.kids.isna()
    assert (cause.column, cause.state, report["kids"].blanks) == ("job", "boss", is_blank.sum())
    assert cause.blank_share_in_state == is_blank[people.job == "boss"].mean()
    peer = stats.chi2_contingency(pd.crosstab(people.job, is_blank), lambda_="log-likelihood")
    assert cause.p_value == pytest.approx(peer.pvalue * 3 * 4, abs=0)


def test_blanks_at_random_are_not_called_mar(staff, people, create):
    reports = [staff.missingness(blanked(people, 0.1, seed), level=0.05) for seed in range(60)]
    assert sum(any(own.predictors for own in r.columns.values()) for r in reports) <= 7
    # Many rare states make G2 too large by chance.
    random, model = (
        np.random.default_rng(0),
        create(variables={"a": range(2_000), "b": [0]}, edges=[]),
    )
    model.observe({"a": random.integers(2_000, size=6_000), "b": random.choice([0, np.nan], 6_000)})
    assert model.missingness()["b"].verdict == "MCAR"


def test_a_report_needs_rows(staff, pair):
    report = staff.missingness()
    assert (report.rows, report.complete_rows, report.columns) == (600, 600, {})
    assert pair.missingness([{"a": 7}, {"a": 1}], skip_bad_rows=True).set_aside == 1
    with pytest.raises(InvalidArgumentError, match="retains no rows"):
        pair.missingness()
    with pytest.raises(InvalidArgumentError, match="level is 2"):
        staff.missingness(level=2)
