"""Options do what they say, and bad ones are refused by name."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from statsmodels.stats.multitest import multipletests

import concordwidgets as cw
from concordwidgets.runtime import memory as limits
from concordwidgets.runtime import progress
from tests.definition import Sample, random_sample

PBC = cw.examples.pbc()


@pytest.mark.parametrize(
    "direction",
    [
        {"bili": {"death": 1}, "chol": -1},
        {("bili", "death"): 1, "bili": "auto", "chol": -1},
    ],
)
def test_directions_by_marker_and_outcome(direction):
    result = cw.concordance(PBC, direction=direction)
    assert result.direction_declared.values[:3].tolist() == [[1, 0], [0, 0], [1, 1]]
    assert result.c.sel(biomarker="bili", outcome="death") == pytest.approx(1 - 0.7612308)
    assert result.attrs["direction"] == "mixed"
    again = cw.concordance(PBC.isel(biomarker=[2, 0]), direction=result.direction)
    xr.testing.assert_allclose(again.c, result.c.isel(biomarker=[2, 0]))


def test_groups_and_horizons_equal_single_calls_in_one_direction():
    result = cw.compare(PBC, by="sex", horizon=[3000, 400])
    overall = cw.concordance(PBC, horizon=3000).direction
    xr.testing.assert_equal(result.direction, overall)
    assert (result.c < 0.5).any()
    for sex in "fm":
        for horizon in (3000, 400):
            alone = cw.compare(PBC.where(PBC.sex == sex), horizon=horizon, direction=overall)
            alone = alone.drop_vars(["p_adjusted", "c_p_adjusted", "direction_declared"])
            cell = result.sel(group=sex, horizon=horizon, drop=True)[list(alone)]
            xr.testing.assert_allclose(cell, alone, rtol=1e-9)
    followed = (PBC.response.sel(outcome="death") >= 3000).sum()
    assert result.at_risk.sel(biomarker="bili", outcome="death", horizon=3000).sum() == followed


def test_horizon_by_outcome():
    data = cw.examples.rotterdam()
    result = cw.concordance(data, horizon={"death": 1826, "recurrence": None})
    assert result.horizon_used[0].values.tolist() == [data.response[:, 0].max(), 1826]


@pytest.mark.parametrize(("correction", "name"), [("holm", "holm"), ("bh", "fdr_bh")])
@pytest.mark.parametrize("versus", [None, ["ast", "bili"]])
def test_the_family_is_each_distinct_pair_in_every_outcome_and_group(correction, name, versus):
    result = cw.compare(PBC, correction=correction, versus=versus, by="sex", horizon=[900, 3000])
    rows = result[["p", "p_adjusted"]].sel(horizon=900).to_dataframe().dropna().reset_index()
    rows["pair"] = [frozenset(pair) for pair in zip(rows.biomarker, rows.versus, strict=True)]
    assert (
        len(rows.drop_duplicates(["pair", "outcome", "group", "p", "p_adjusted"]))
        == (result.attrs["family_size"])
    )
    rows = rows.drop_duplicates(["pair", "outcome", "group"])
    assert len(rows) == 4 * (36 if versus is None else 15)
    np.testing.assert_allclose(rows.p_adjusted, multipletests(rows.p, method=name)[1])


def test_a_group_without_events_is_alone_in_having_no_result():
    data = PBC.sel(outcome=["death"])
    data["event"] = data.event.where(data.sex == "f", 0)
    result = cw.rank(data, by="sex").squeeze()
    assert result.c.sel(group="m").isnull().all() and result.c.sel(group="f").notnull().all()
    assert result.winner.values.tolist() == ["bili", ""]
    assert "No events" in result.note.values[0, 1]


def test_clusters_are_named_by_a_combination_and_counted():
    data = PBC.assign_coords(site=PBC.subject % 5, ward=PBC.subject % 3, both=PBC.subject % 15)
    combined, single = (cw.compare(data, cluster=names) for names in (["site", "ward"], "both"))
    xr.testing.assert_allclose(combined, single)
    assert combined.attrs["clusters"] == 15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "uno"}, "method must be one of 'ipcw', 'harrell', not 'uno'"),
        ({"level": 95}, "level must be between"),
        ({"horizon": -1}, "horizon must be"),
        ({"horizon": [5, 5]}, "distinct"),
        ({"horizon": {"dead": 5}}, "no outcome 'dead'"),
        ({"direction": 0}, "direction must be"),
        ({"direction": {"billi": 1}}, "Did you mean 'bili'"),
        ({"versus": "x"}, "no biomarker 'x'"),
        ({"by": "gender"}, "no covariate 'gender'"),
        ({"weights": "signed"}, r"'signed' is negative \(-1\) for subjects 1\."),
        ({"weights": "trt"}, "'trt' is missing for subjects 313, 314"),
        ({"weights": "sex"}, "'sex' is not a finite number"),
        ({"cluster": "trt"}, "cluster column 'trt' is missing for subjects 313"),
        ({"strata": "trt"}, "strata column 'trt' is missing for subjects 313"),
        ({"cluster": "same"}, "'same' puts all 418 subjects in 1 cluster"),
        ({"cluster": "site", "by": "site"}, "both the clusters and the groups"),
        ({"censoring_by": "sex", "method": "harrell"}, "cannot take censoring groups"),
        ({"censoring_by": "age"}, "limit is 50"),
    ],
)
def test_bad_options(options, message):
    data = PBC.assign_coords(signed=PBC.subject - 2, same=PBC.subject * 0, site=PBC.subject % 9)
    with pytest.raises(ValueError, match=message):
        cw.compare(data, **options)


def test_options_are_spelled_out_and_checked():
    assert "censoring_by" in inspect.signature(cw.rank).parameters
    with pytest.raises(TypeError, match="Did you mean 'weights'"):
        cw.compare(PBC, weight="age")
    with pytest.raises(ValueError, match="needs a time to event"):
        cw.compare(PBC.sel(outcome="stage"), censoring_by="sex")


def test_requests_that_are_too_large_are_refused(monkeypatch):
    monkeypatch.setenv("MEM_LIMIT", str(8 * 2**30))
    with pytest.raises(MemoryError, match=r"20,000 markers.*GiB.*versus=.*chunk"):
        cw.compare(random_sample(0, 30, 20_000).dataset())
    with pytest.raises(ValueError, match=r'limit is 20,000,000.*missing="available"'):
        cw.compare(random_sample(0, 60, 5_000, missing=0.3).dataset())
    with pytest.raises(ValueError, match=r'limit is 20,000,000.*missing="available"') as refusal:
        cw.rank(random_sample(0, 60, 5_000, missing=0.6).dataset())
    assert "versus" not in str(refusal.value)
    scores = random_sample(0, 30, 200).dataset().isel(outcome=[0] * 1000)
    with pytest.raises(MemoryError, match="Contrasting 1,000 outcomes"):
        cw.contrast(scores.assign_coords(outcome=np.arange(1000)))
    large = random_sample(0, 10**6, 1).dataset().assign_coords(g=("subject", np.arange(10**6) % 50))
    monkeypatch.setenv("MEM_LIMIT", str(3 * 2**30))
    with pytest.raises(MemoryError, match="fewer than 50 censoring groups"):
        cw.concordance(large, censoring_by="g")
    assert limits.available_memory() < 8 * 2**30


def test_progress_rises_to_one_and_can_cancel(monkeypatch):
    data, shares = random_sample(0, 2000, 40, missing=0.05).dataset(), []
    cw.compare(data, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1 and len(set(shares)) > 4

    def cancel(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cw.compare(data, progress=cancel)


@pytest.mark.filterwarnings("ignore:IProgress")
def test_a_long_run_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    cw.compare(PBC, progress=False)
    assert "Concordance" not in capsys.readouterr().err
    cw.compare(PBC)
    assert "Concordance" in capsys.readouterr().err


@pytest.mark.parametrize("analysis", [cw.compare, cw.rank])
def test_results_do_not_depend_on_the_number_of_threads(analysis):
    sample = random_sample(0, 1500, 120, features=["weights"])
    sample.markers[:50, :3] = np.nan
    results = []
    try:
        for threads in (1, 2, 5):
            cw.set_threads(threads)
            results.append(analysis(sample.dataset(), weights="weights", correction="maxt"))
    finally:
        cw.set_threads(None)
    xr.testing.assert_identical(results[0], results[1])
    xr.testing.assert_identical(results[0], results[2])


def test_a_first_result_loads_no_figures_or_widgets():
    code = (
        "import sys, concordwidgets as cw; cw.compare(cw.examples.pbc());"
        "print(list({'matplotlib', 'ipywidgets', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("options", [{}, {"horizon": 5}, {"censoring_by": "arm"}])
def test_groups_are_contrasted_over_the_follow_up_that_they_share(options):
    random = np.random.default_rng(0)
    marker, group = random.normal(size=4000), np.arange(4000) % 2
    time = np.exp(0.8 * marker + 0.6 * random.normal(size=4000))
    censoring = random.random(4000) * np.where(group, 0.6, 20)
    covariates = {"group_of": group, "arm": np.arange(4000) % 3}
    data = Sample(
        np.minimum(time, censoring), (time < censoring) * 1, marker[:, None], None, covariates
    ).dataset()
    apart = cw.concordance(data, by="group_of", **options).c.squeeze()
    result = cw.contrast(data, by="group_of", **options).squeeze()
    assert apart[1] - apart[0] > 0.05 > 2 * abs(result.delta[0, 1])
    assert result.horizon_used[0] == result.horizon_used[1] < 0.6


def test_strict_ties_do_not_test_a_tied_marker_against_one_half():
    sample = random_sample(0, missing=0.1)
    sample.markers[:, 0] = np.arange(40) % 2
    assert cw.concordance(sample.dataset(), ties="strict").c_p.isnull().values.ravel().tolist() == [
        1,
        0,
        0,
    ]


def test_complete_cases_are_the_ones_counted():
    result = cw.compare(
        PBC.assign_coords(site=PBC.subject // 10), missing="complete", cluster="site"
    )
    assert (result.attrs["subjects"], result.attrs["clusters"]) == (276, 32)


def test_one_outcomes_directions_are_not_applied_to_another():
    direction = cw.concordance(PBC).direction.sel(outcome="death")
    assert cw.concordance(PBC.sel(outcome="death"), direction=direction).c.min() > 0.5
    with pytest.raises(ValueError, match="no sign for the outcome 'stage'"):
        cw.concordance(PBC, direction=direction)


@pytest.mark.parametrize("analysis", [cw.compare, cw.rank, cw.contrast, cw.diagnostics])
def test_a_result_is_an_ordinary_dataset(analysis):
    data = PBC.assign_coords(panel=("biomarker", list("aaabbbccc")), n=("biomarker", range(9)))
    result = analysis(data, by="sex", horizon=[1000, 2000])
    rebuilt = xr.Dataset.from_dict(result.to_dict(data="array"))
    xr.testing.assert_identical(result, rebuilt)
    assert "n" in result.data_vars and set(result.indexes) == set(rebuilt.indexes)
    result["outcome"].attrs["edited"] = 1
    assert not data["outcome"].attrs


def test_labels_are_read_as_labels_after_their_indexes_are_dropped():
    data = cw.examples.pbc()
    bare = data.drop_indexes(["subject", "biomarker", "outcome"])
    ranking = cw.rank(bare, horizon={"death": 1000})
    assert ranking["winner"].sel(outcome="death") == "bili"
    assert ranking.identical(cw.rank(data, horizon={"death": 1000}))
