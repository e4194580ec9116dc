"""Added value against R, statsmodels, repeated rows and its own definition."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, cohort, study
from tests.analysis.models import plain

BASE = ["age", "male"]


def made(kind="time", **how):
    return study(np.random.default_rng(0), kind, **how)


def cell(result, marker="m0"):
    return {
        name: x.item() for name, x in result.sel(biomarker=marker).data_vars.items() if x.size == 1
    }


def of_scores(data, *scores, **options):
    """The paired comparison of each score with the first, all taken as markers."""
    kind = "time" if data.kind.item() == "time to event" else "score"
    scored = cohort(
        np.column_stack(scores), data.response.values[:, 0], data.event.values[:, 0], kind
    )
    return cw.compare(
        scored, versus="m0", direction=-1 if kind == "time" else 1, **options
    ).squeeze()


def test_pbc_up_to_five_years_agrees_with_r():
    expected = {
        "albumin": (-0.453347, 0.105581, 0.109384),
        "copper": (0.469489, 0.145462, 0.155080),
    }
    data = cw.examples.pbc().sel(outcome="death")
    result = cw.added_value(data, ["age", "bili"], horizon=1826)
    textbook = cw.added_value(data, ["age", "bili"], horizon=1826, errors="model")
    for marker, numbers in expected.items():
        found = cell(result, marker)
        names = ("coefficient", "model_se", "sandwich_se")
        assert [found[name] for name in names] == pytest.approx(numbers, abs=1e-6)
        inflation = found["n"] / (found["n"] - 7)
        assert found["coefficient_se"] == pytest.approx(numbers[2] * inflation**0.5, abs=1e-6)
        wald = 2 * stats.norm.sf(abs(numbers[0]) / numbers[1])
        assert cell(textbook, marker)["p"] == pytest.approx(wald, rel=1e-3)


def test_a_horizon_that_is_given_cuts_the_fit():
    relapse = {"relapse": cw.TimeToEvent("rtime", "recur", unit="days")}
    data = cw.dataset(cw.examples.table("rotterdam"), ["pgr"], relapse, ["age", "size"])

    def pgr(**options):
        return cell(cw.added_value(data, ["age", "size"], linear="age", **options), "pgr")

    found = pgr(horizon=1826)
    numbers = [found[name] for name in ("coefficient", "model_se", "sandwich_se")]
    assert numbers == pytest.approx([-0.196963, 0.031933, 0.032526], abs=1e-6)
    for options in ({}, {"horizon": None}, {"horizon": 1826, "follow_up": "all"}):
        assert pgr(**options)["coefficient"] == pytest.approx(-0.112079, abs=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_coefficients_and_errors_are_those_of_statsmodels_under_ties(kind):
    data = made(kind, tied=True)
    data["marker"][::7, 0] = np.nan
    found, own = cell(cw.added_value(data, BASE)), data.dropna("subject")
    x = plain.design(own, "m0")
    peer = plain.fit(own, x, kind)
    assert found["coefficient"] == pytest.approx(peer.params[-1], rel=1e-7)
    assert found["model_se"] == pytest.approx(peer.bse[-1], rel=1e-5)
    if kind == "score":
        robust = plain.fit(own, x, kind, {"cov_type": "HC3"})
        assert found["sandwich_se"] == pytest.approx(robust.bse[-1], rel=1e-6)
    if kind == "yes/no":
        influence = peer.cov_params()[-1] @ peer.model.exog.T * peer.resid_response
        hc3 = influence / (1 - peer.get_influence().hat_matrix_diag)
        assert found["sandwich_se"] == pytest.approx(np.linalg.norm(hc3), rel=1e-5)
    events = {"time": found["events"], "yes/no": min(found["events"], found["n"] - found["events"])}
    df = events.get(kind, found["n"]) - len(peer.params)
    se = max(found["model_se"], found["sandwich_se"])
    if kind == "time":
        se *= (found["n"] / (found["n"] - len(peer.params))) ** 0.5
    assert found["p"] == pytest.approx(2 * stats.t.sf(abs(peer.params[-1]) / se, df), rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_whole_weights_are_repeated_rows_on_any_scale(kind):
    data, counts = made(kind, tied=True, n=110), np.random.default_rng(1).integers(2, 4, 110)
    rows = np.repeat(np.arange(110), counts)  # under 300, which would bring more knots
    repeated = data.isel(subject=rows).assign_coords(
        subject=np.arange(len(rows)), copy=("subject", rows)
    )
    expected = cw.added_value(repeated, BASE, cluster="copy", horizon=None)
    for scale in (1, 17.3):
        weighted = data.assign_coords(w=("subject", scale * counts))
        found = cw.added_value(weighted, BASE, weights="w", horizon=None)
        for name in ("coefficient", "base_c", "c"):
            np.testing.assert_allclose(found[name], expected[name], rtol=1e-7)
        # The clusters' variance has the factor n/(n - 1).
        np.testing.assert_allclose(
            found.coefficient_se * (110 / 109) ** 0.5, expected.coefficient_se, 1e-5
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("marker", ["m0", "m1", "m2"])
def test_the_gain_and_its_interval_follow_their_definition(kind, marker):
    data = made(kind)
    found, x = cell(cw.added_value(data, BASE, horizon=None), marker), plain.design(data, marker)
    b0, b1 = (plain.fit(data, each, kind).params[-each.shape[1] :] for each in (x[:, :-1], x))
    b0, z = np.append(b0, 0), stats.t.ppf(0.975, found["df"])
    reach = np.sign(b1[-1]) * z * found["coefficient_se"]
    path = [x @ (b0 + (b1[-1] + change) / b1[-1] * (b1 - b0)) for change in (-reach, 0, reach)]
    paired = of_scores(data, x @ b0, *path, horizon=None, correction=None).isel(biomarker=[1, 2, 3])
    near, gain, far = paired.delta.values
    corrected = gain - max(0, gain - (near + far) / 2) / z**2
    low = paired.delta_low.values[0] if abs(b1[-1]) > abs(reach) else 0.0
    expected = gain, corrected, min(low, corrected), paired.delta_high.values[1:].max()
    names = ("gain", "gain_corrected", "gain_low", "gain_high")
    assert [found[name] for name in names] == pytest.approx(expected, abs=1e-9)


def test_two_markers_are_compared_on_the_subjects_who_have_both():
    data = made()
    data["marker"][:40, 0] = data["marker"][20:70, 2] = np.nan
    result, both = (
        cw.added_value(data, BASE, versus=["m2", "m0"], horizon=1.5, follow_up="all"),
        data.dropna("subject"),
    )
    scores = [
        x @ plain.fit(both, x, "time").params for x in (plain.design(both, m) for m in ("m2", "m0"))
    ]
    expected = of_scores(both, *scores, horizon=1.5).sel(biomarker="m1")
    found = result.sel(biomarker="m0", versus="m2").squeeze()
    for ours, theirs in {
        "delta": "delta",
        "delta_low": "delta_low",
        "delta_p": "p",
        "pair_n": "pair_n",
    }.items():
        assert found[ours].item() == pytest.approx(expected[theirs].item(), rel=1e-7)
    assert result.delta.sel(biomarker="m2", versus="m0").item() == pytest.approx(
        -found.delta.item()
    )
    assert result.attrs["pair_family_size"] == 3 == len(cw.table(result, "pairs"))


def test_proportional_hazards_are_the_score_test_of_a_time_varying_term():
    data = made(n=80)
    time, event, x = (
        data.response.values[:, 0],
        data.event.values[:, 0] == 1,
        plain.design(data, "m0"),
    )
    # A stratum for each event holds those at risk, with the marker times that event's rank.
    sets = [np.flatnonzero(time >= each) for each in np.sort(time[event])]
    rows, rank = np.concatenate(sets), np.repeat(np.arange(len(sets)), list(map(len, sets)))
    fails = event[rows] & (time[rows] == np.sort(time[event])[rank])
    model = PHReg(
        np.ones(len(rows)), np.column_stack([x[rows], x[rows, -1] * rank]), fails, strata=rank
    )
    at = np.append(plain.fit(data, x, "time").params, 0)
    statistic = model.score(at) @ np.linalg.solve(-model.hessian(at), model.score(at))
    found = cell(cw.added_value(data, BASE))["proportional_p"]
    assert found == pytest.approx(stats.chi2.sf(statistic, 1), rel=1e-4)


def test_transforms_change_the_unit_alone():
    data = made()
    data["marker"][:, 1] = 5.0 * (data.marker[:, 1] > 1)
    ranked, logged = (
        cw.added_value(data, BASE),
        cw.added_value(np.log2(data.marker + 1e-300).pipe(lambda x: data.assign(marker=x)), BASE),
    )
    xr.testing.assert_allclose(ranked.coefficient, logged.coefficient)
    for transform, x in {"log2": np.log2(data.marker[:, 0]), None: data.marker[:, 0]}.items():
        result = cw.added_value(data, transform=transform)
        assert cell(result)["ratio"] == pytest.approx(
            np.exp(plain.fit(data, x.values[:, None], "time").params[0])
        )
        contrast = plain.fit(data, data.marker.values[:, [1]] / 5, "time").params[0]
        assert cell(result, "m1")["coefficient"] == pytest.approx(contrast)
        assert (
            cell(result, "m1")["scale"] == "higher against lower" and (result.base_c == 0.5).all()
        )


def test_strata_and_entry_reach_the_fit_and_the_c():
    rng, data = np.random.default_rng(2), made()
    data = data.assign_coords(site=("subject", rng.integers(0, 4, 300)))
    entry = data.response * rng.uniform(0, 0.8, (300, 1))
    cases = [
        (data, {"strata": "site"}, {"strata": data.site.values}),
        (data.assign(entry_time=entry), {}, {"entry": entry.values[:, 0]}),
    ]
    for case, options, cox in cases:
        found, x = cell(cw.added_value(case, BASE, **options)), plain.design(case, "m0")
        peer = plain.fit(case, x, "time", **cox)
        scored = case.isel(biomarker=[0]).assign(
            marker=(("subject", "biomarker"), (x @ peer.params)[:, None])
        )
        assert found["coefficient"] == pytest.approx(peer.params[-1], rel=1e-7)
        assert found["c"] == pytest.approx(cw.concordance(scored, direction=-1, **options).c.item())


def test_groups_and_horizons_are_separate_runs():
    data = made()
    result = cw.added_value(data, BASE, transform="log2", by="male", horizon=[0.5, 2.0])
    men = data.where(data.male == 1, drop=True)
    alone = cw.added_value(men, "age", transform="log2", horizon=0.5)
    for name in ("coefficient", "gain_low", "n"):
        np.testing.assert_allclose(result[name].sel(group=1, horizon=0.5), alone[name], atol=1e-9)
    assert result.attrs["family_size"] == 6 and result.attrs["interaction_family_size"] == 3


def test_groups_share_their_normal_scores_and_are_tested_against_each_other():
    relapse = {"relapse": cw.TimeToEvent("rfstime", "status")}
    data = cw.dataset(cw.examples.table("gbsg"), ["pgr", "er"], relapse, ["nodes", "hormon"])
    result = cw.added_value(data, "nodes", linear="nodes", by="hormon")
    pgr = result.sel(biomarker="pgr").squeeze()
    expected = [[-0.326717, -0.647299], [0.076720, 0.121377], [0.073943, 0.125130]]
    found = [pgr.coefficient, pgr.model_se, pgr.sandwich_se]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert result.interaction_p.dims == ("biomarker", "outcome")
    assert 0.005 < pgr.interaction_p < 0.1
    assert pgr.interaction_p_adjusted == 2 * pgr.interaction_p


@pytest.fixture(scope="module")
def mgus():
    table = cw.examples.table("mgus2")
    table["t"] = np.where(table.pstat == 1, table.ptime, table.futime)
    table["state"] = np.where(table.pstat == 1, 1, 2 * table.death)
    outcome = {"progression": cw.TimeToEvent("t", "state", event=1, competing=2, unit="months")}
    return cw.dataset(table.dropna(subset="hgb"), ["hgb"], outcome, ["age", "sex"])


def test_each_cause_has_its_own_ratio(mgus):
    found = cell(cw.added_value(mgus, ["age", "sex"], linear="age"), "hgb")
    assert found["coefficient"] == pytest.approx(-0.263327, abs=1e-6)
    assert found["competing_coefficient"] == pytest.approx(-0.288993, abs=1e-6)
    assert found["competing_ratio"] == pytest.approx(np.exp(-0.288993), abs=1e-6)
    assert found["competing_p"] < 1e-6 < found["p"]


def test_with_competing_events_the_score_is_the_cumulative_incidence(mgus):
    time, status = mgus.response.values[:, 0], mgus.event.values[:, 0]
    x = np.column_stack([mgus.age, mgus.sex == "M", plain.normal_scores(mgus.marker.values[:, 0])])
    months, hazards = np.arange(1, 241), []
    for cause in (1, 2):
        event = (status == cause) & (time <= 240)
        relative = np.exp(x @ PHReg(time, x, event, ties="efron").fit().params)
        steps = [event[time == t].sum() / relative[time >= t].sum() for t in months]
        hazards.append(np.outer(steps, relative))
    both = sum(hazards)
    free = np.exp(both - both.cumsum(axis=0))
    risk = (free * -np.expm1(-both) * hazards[0] / np.maximum(both, 1e-300)).sum(axis=0)
    scored = mgus.assign(marker=(mgus.marker.dims, risk[:, None]))
    expected = cw.concordance(scored, direction=-1, horizon=240).c.item()
    found = cell(cw.added_value(mgus, ["age", "sex"], linear="age", horizon=240), "hgb")
    assert found["c"] == pytest.approx(expected, abs=0.002)  # by its twenty steps
    assert found["gain_low"] < found["gain"] < found["gain_high"]


def test_an_effect_that_reverses_has_an_early_and_a_late_ratio():
    table = cw.examples.table("rotterdam")
    relapse = {"relapse": cw.TimeToEvent("rtime", "recur", unit="days")}
    data = cw.dataset(table, ["pgr"], relapse, ["age", "size"])
    found = cell(cw.added_value(data, ["age", "size"], linear="age"), "pgr")
    assert "reverses" in found["note"] and found["early_ratio_high"] < 1 < found["late_ratio_high"]
    sizes = pd.get_dummies(table["size"], drop_first=True)
    x = np.column_stack([table.age, sizes, plain.normal_scores(table.pgr)]).astype(float)
    is_early = table.rtime <= found["split_time"]
    assert 0.35 < is_early[table.recur == 1].mean() < 0.65
    for name, period in {"early_ratio": is_early, "late_ratio": ~is_early}.items():
        peer = PHReg(table.rtime, x, table.recur * period, ties="efron").fit()
        assert found[name] == pytest.approx(np.exp(peer.params[-1]))


@pytest.mark.parametrize("linear", [None, "creatinine"])
def test_a_copy_or_a_formula_of_the_base_is_not_a_finding(linear):
    table = cw.examples.table("flchain").iloc[::4]
    table = table.assign(
        micromolar=88.4 * table.creatinine,
        egfr=175
        * table.creatinine**-1.154
        * table.age**-0.203
        * np.where(table.sex == "F", 0.742, 1),
    )
    markers, death = ["micromolar", "egfr", "kappa"], {"death": cw.TimeToEvent("futime", "death")}
    data = cw.dataset(table, markers, death, ["age", "sex", "creatinine"])
    result = cw.added_value(data, ["age", "sex", "creatinine"], linear=linear).squeeze()
    assert result.p.notnull().values.tolist() == [False, False, True]
    assert (result.explained_by_base > 0.95).values.tolist() == [True, True, False]
    assert "explains" in cell(result, "egfr")["note"]


def test_a_tiny_unit_gets_its_ratio_per_power_of_ten():
    data = made()
    usual = cell(cw.added_value(data, BASE, transform=None))
    tiny = cell(cw.added_value(data.assign(marker=data.marker * 1e-10), BASE, transform=None))
    unit = float(tiny["scale"].split()[1])
    assert tiny["ratio_high"] == pytest.approx(usual["ratio_high"] ** (unit * 1e10))
    assert tiny["p"] == pytest.approx(usual["p"]) and 1 < tiny["ratio"] < 100


def test_under_ten_events_there_is_no_fit():
    data = made(n=60)
    data["event"][:, 0] *= data.event.values[:, 0].cumsum() <= 9
    result = cw.added_value(data)
    assert result.p.isnull().all() and "Too few events: 9" in cell(result)["note"]


def test_a_survey_gives_the_linearised_error_and_honours_a_subsamples_weights():
    rng, data = np.random.default_rng(3), made("score")
    table = pd.DataFrame(data.marker.values, columns=data.biomarker.values)
    table = table.assign(
        y=data.response.values[:, 0], age=data.age.values, w=rng.uniform(1, 9, 300)
    )
    table = table.assign(s=np.arange(300) % 10, u=np.arange(300) // 10 % 3)
    table["sub"] = np.where(rng.random(300) < 0.6, rng.uniform(2, 30, 300), 0)
    table.loc[table["sub"] == 0, "m2"] = np.nan

    def run(weights, **own):
        survey = cw.Survey(weights, "s", "u", **own)
        data = cw.dataset(table, ["m0", "m2"], outcomes=["y"], covariates=["age"], survey=survey)
        return cw.added_value(data, "age", linear="age", transform=None, versus="m0")

    result = run("w", marker_weights={"m2": "sub"})
    x = np.column_stack([np.ones(300), table.age, table.m0])
    bread = np.linalg.inv(x.T @ (x * table[["w"]].values))
    b = bread @ x.T @ (table.w * table.y)
    totals = (x @ bread[-1] * table.w * (table.y - x @ b)).groupby([table.s, table.u]).sum()
    found = cell(result)
    assert found["coefficient"] == pytest.approx(b[-1]) and found["df"] == 20 - 1
    assert found["coefficient_se"] == pytest.approx(np.sqrt(3 * totals.groupby("s").var().sum()))
    own, names = (
        cell(run("sub"), "m2"),
        ("coefficient", "coefficient_se", "gain_high", "delta_se", "n"),
    )
    assert [cell(result, "m2")[name] for name in names] == pytest.approx(
        [own[name] for name in names]
    )


def test_blanking_values_beyond_a_limit_gives_the_doubling_among_the_rest():
    data = made()
    under = data.marker < 0.6
    limited = data.assign(marker=data.marker.clip(0.6), marker_censoring=-under.astype(np.int8))
    assert "only by its ranks" in cell(cw.added_value(limited, BASE, transform="log2"))["note"]
    blanked = limited.assign(marker=limited.marker.where(limited.marker_censoring == 0))
    rest = data.isel(subject=~under.values[:, 0])
    x = np.column_stack([plain.design(rest), np.log2(rest.marker[:, 0])])
    found = cell(cw.added_value(blanked, BASE, transform="log2"))
    assert found["coefficient"] == pytest.approx(plain.fit(rest, x, "time").params[-1], rel=1e-6)


def test_a_bad_marker_spoils_its_own_cell_alone():
    data = made(effects=np.zeros(7))
    marker = data["marker"]
    marker[:, 1], marker[:, 2], marker[:, 3] = 1.0, np.nan, data.male
    marker[:, 4], marker[6:, 5] = 1.0 * (data.event[:, 0] == 0), np.nan
    result = cw.added_value(data, [*BASE, "m6"])
    said = [
        "",
        "constant",
        "No subject",
        "explains 100%",
        "separated by the marker",
        "Too few",
        "in the base",
    ]
    for note, words, coefficient in zip(
        result.note.values[:, 0], said, result.coefficient.values[:, 0], strict=True
    ):
        assert words in note and np.isnan(coefficient) == bool(words) == bool(note)
    assert result.attrs["family_size"] == 1
    limited = made().assign(marker_censoring=lambda d: -(d.marker < 0.5).astype(np.int8))
    assert "beyond a limit" in cell(cw.added_value(limited, BASE, transform="log2"))["note"]


def test_chunked_data_give_the_same_result_and_it_reloads(tmp_path):
    data = made(effects=[0.4, 0, 0, 0.2, 0])
    data["marker"][:30, 1] = np.nan
    options = {"versus": ["m3", "m0"], "by": "male", "correction": "bh", "missing": "complete"}
    eager, lazy = (cw.added_value(d, "age", **options) for d in (data, data.chunk(biomarker=2)))
    assert lazy.p_adjusted.chunks and set(lazy) == set(eager)
    xr.testing.assert_allclose(lazy.compute(), eager)
    assert eager.attrs["subjects"] == 270 and "subjects" not in lazy.attrs  # not known until read
    cw.save(eager, tmp_path / "added.nc")
    xr.testing.assert_identical(cw.load(tmp_path / "added.nc"), eager)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"base": "y"}, "an outcome"),
        ({"base": "agee"}, "Did you mean 'age'"),
        ({"base": "age", "linear": "male"}, "not being in the model"),
        ({"direction": 1}, "direction itself"),
        ({"adjust": "age"}, "is the adjustment"),
        ({"correction": "maxt"}, "Holm"),
        ({"transform": "log"}, "log2"),
    ],
)
def test_what_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        cw.added_value(made(), **options)


@pytest.mark.parametrize("kind", ["time", "yes/no"])
@pytest.mark.parametrize("label", ["a", "z"])  # the reference category, or another
def test_a_base_category_without_events_leaves_the_effect_of_the_others(kind, label):
    data = made(kind)
    spared = (data.event if kind == "time" else data.response).values[:, 0] == 0
    spared &= np.cumsum(spared) <= 12
    data = data.assign_coords(site=("subject", np.where(spared, label, "m").astype(object)))
    how = {"linear": "age", "transform": "log2"}  # so that no knot or rank depends on those twelve
    found = cw.added_value(data, [*BASE, "site"], **how)
    others = cw.added_value(data.isel(subject=~spared), BASE, **how)
    for name in ("coefficient", "model_se", "sandwich_se"):
        np.testing.assert_allclose(found[name], others[name], atol=1e-5)
    np.testing.assert_allclose(found.gain_high, others.gain_high, atol=0.015)
    assert "separated by site" in cell(found)["note"]


def test_a_base_that_separates_every_subject_leaves_no_test():
    data = made("yes/no")
    codes = 10 * data.response.values[:, 0] + np.arange(300) % 4
    data = data.assign_coords(code=("subject", codes), w=("subject", 1.0 + np.arange(300) % 3))
    for how in ({"categorical": "code"}, {"linear": "code"}):
        found = cw.added_value(data, "code", weights="w", **how)
        assert found.p.isnull().all() and "separated by code" in cell(found)["note"]


def test_imputations_are_pooled_by_rubins_rules_and_the_gain_follows_the_test():
    data = made(effects=[0.6, 0.0])
    data["marker"][::3] = np.nan
    imputed = cw.impute(data, m=4, by="male")
    result = cw.added_value(imputed, "age", by="male", versus="m1").squeeze()
    completed = [data.assign(marker=imputed.marker.isel(imputation=k, drop=True)) for k in range(4)]
    each = xr.concat([cw.added_value(one, "age", by="male").squeeze() for one in completed], "k")
    variance = (each.coefficient_se**2).mean("k") + 1.25 * each.coefficient.var("k", ddof=1)
    np.testing.assert_allclose(result.coefficient, each.coefficient.mean("k"))
    np.testing.assert_allclose(result.coefficient_se**2, variance)
    np.testing.assert_allclose(result.gain, each.gain.mean("k"))
    assert (result.gain_high > each.gain_high.mean("k")).all()
    nil = result.p > 0.05
    assert nil.any() and (result.gain_low == result.gain_corrected.clip(max=0)).values[nil].all()
    assert (
        result.interaction_p.notnull().all() and result.delta_p.sel(biomarker="m0").notnull().all()
    )
    assert (result.n == each.n.max("k")).all() and (result.unimputed_n < result.n).all()
