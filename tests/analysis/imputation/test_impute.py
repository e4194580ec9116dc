"""What `impute` fills in, what it leaves, and what it refuses."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import concordwidgets as cw
from concordwidgets.data.imputed import observed_data
from concordwidgets.engine.imputation.chain import nearest_donors


def cohort(n=300, seed=0, **changes):
    """Two markers and three covariates that all follow `x`. A quarter of most are missing."""
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    time, end = random.exponential(np.exp(-x)), random.exponential(2, n)
    table = pd.DataFrame({"x": x, "time": np.minimum(time, end), "died": 1 * (time < end)})
    table["crp"] = np.exp(x + random.normal(0, 0.5, n))
    table["age"] = 60 + 8 * x + random.normal(0, 4, n)
    table["grade"] = np.array(["mid", "low", "high"], object)[np.digitize(x, [-0.5, 0.5])]
    table["arm"] = np.arange(n) % 2
    for name in ("crp", "age", "grade"):
        table.loc[random.random(n) < 0.25, name] = np.nan
    return table.assign(**changes)


def dataset(table, markers=("x", "crp"), covariates=("age", "grade", "arm"), **options):
    outcome = {"death": cw.TimeToEvent("time", "died")}
    return cw.dataset(table, list(markers), outcome, list(covariates), **options)


@pytest.fixture(scope="module")
def data():
    return dataset(cohort())


@pytest.fixture(scope="module")
def imputed(data):
    return cw.impute(data, m=4)


def test_only_the_gaps_are_filled_and_with_values_that_occur(data, imputed):
    assert imputed.sizes["imputation"] == 4
    for name in ("marker", "age", "grade"):
        assert imputed[name].notnull().all()
        assert set(imputed[name].values.ravel()) <= set(data[name].values.ravel())
    assert (imputed.marker_imputed == data.marker.isnull()).all()
    xr.testing.assert_equal(observed_data(imputed), data)


def test_imputed_values_follow_their_predictors(data, imputed):
    x, lacks = data.marker.values[:, 0], data.grade.isnull().values
    true = np.array(["mid", "low", "high"])[np.digitize(x, [-0.5, 0.5])]
    assert (imputed.grade.values[:, lacks] == true[lacks]).mean() > 0.85
    lacks = data.age.isnull().values
    residual = imputed.age.values[:, lacks] - 8 * x[lacks]
    assert (residual.mean(), residual.std()) == pytest.approx((60, 4), abs=1)


def test_the_seed_alone_decides(data, imputed):
    cw.set_threads(1)
    try:
        more = cw.impute(data, m=6)
    finally:
        cw.set_threads(None)
    xr.testing.assert_equal(more.isel(imputation=slice(4)), imputed)
    assert not cw.impute(data, m=4, seed=1).equals(imputed)


def test_a_donor_is_one_of_the_five_nearest_with_equal_chances():
    random = np.random.default_rng(0)
    offered, copies = random.normal(size=(40, 2)), random.integers(1, 3, 40)
    offered[20:] = offered[:20]  # every point is a tie of two donors
    order, wanted = np.argsort(offered[:, 0]), np.tile([0.3, -0.2], (20_000, 1))
    drawn = nearest_donors(offered, order, copies, wanted, random.random(wanted.shape))
    distance = np.square(offered - wanted[0]).sum(axis=1)
    five = np.sort(np.repeat(distance, copies))[:5]
    chance = [(five == d).mean() / copies[distance == d].sum() for d in distance] * copies
    assert np.bincount(drawn, minlength=40) / len(drawn) == pytest.approx(chance, abs=0.01)


def test_a_value_beyond_a_limit_is_copied_with_its_flag():
    table = cohort()
    table["crp"] = table.crp.map(lambda value: "<0.5" if value < 0.5 else value)
    imputed = cw.impute(dataset(table), m=2).sel(biomarker="crp")
    below = imputed.marker_censoring < 0
    assert (below == (imputed.marker == 0.5)).all() and below.where(
        imputed.marker_imputed
    ).sum() > 9


def test_outcomes_are_never_filled():
    table = cohort()
    table.loc[:29, ["time", "died"]] = np.nan
    imputed = cw.impute(dataset(table), m=2)
    assert imputed.response.dims == ("subject", "outcome")
    assert (cw.concordance(imputed).n == 270).all()


def test_groups_lend_only_to_their_own():
    table = cohort()
    table["crp"] *= np.where(table.arm, 1, -1)
    imputed = cw.impute(dataset(table), m=2, by="arm")
    assert ((imputed.marker.sel(biomarker="crp") > 0) == (imputed.arm == 1)).all()
    assert cw.concordance(imputed, by="arm").sizes["group"] == 2


def test_a_subsamples_marker_is_filled_only_within_it():
    table = cohort(w=2.0, own=np.where(np.arange(300) < 200, 3.0, 0.0))
    table.loc[200:, "crp"] = np.nan
    data = dataset(table, survey=cw.Survey("w", marker_weights={"crp": "own"}))
    assert cw.concordance(cw.impute(data, m=2)).n.values.ravel().tolist() == [300, 200]


def test_it_saves_and_loads(imputed):
    cw.save(imputed, file := io.BytesIO())
    loaded = cw.load(file)
    xr.testing.assert_identical(loaded, imputed)
    xr.testing.assert_identical(cw.compare(loaded), cw.compare(imputed))


def test_progress_rises_to_one_and_can_cancel(data):
    shares = []
    cw.impute(data, m=2, progress=shares.append)
    assert shares == sorted(shares) and shares[0] < 0.1 and shares[-1] == 1

    def cancel(share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cw.impute(data, progress=cancel)


def test_without_missing_values_the_result_is_the_plain_one():
    data = dataset(cohort().dropna())
    xr.testing.assert_identical(cw.compare(cw.impute(data, m=3)), cw.compare(data))


@pytest.mark.parametrize(
    ("table", "options", "named"),
    [
        (cohort(crp=lambda t: t.crp.where(t.index < 15)), {}, r"'crp' has \d+ values"),
        (cohort(crp=lambda t: t.crp.where(t.index < 40)), {}, "'crp'.*5 for each"),
        (cohort(arm=[f"site {k // 3}" for k in range(300)]), {}, "99 come from 'arm'"),
        (cohort(), {"by": "grade"}, "'grade' is missing"),
        (cohort(), {"covariates": ["agee"]}, "agee"),
        (cohort(), {"m": 1}, "from 2"),
    ],
)
def test_bad_input_is_named(table, options, named):
    with pytest.raises(ValueError, match=named):
        cw.impute(dataset(table), **options)


def test_a_wide_panel_is_sent_to_choose_markers():
    with pytest.raises(ValueError, match=r"at most 100.*markers first"):
        cw.impute(cw.simulate(50, [0.6] * 101))


def test_an_analysis_may_use_only_what_the_imputation_knew(data, imputed):
    with pytest.raises(ValueError, match=r"'arm'.*imputed together"):
        cw.concordance(imputed, by="arm")
    with pytest.raises(ValueError, match="'age' had no part"):
        cw.concordance(cw.impute(data, m=2, covariates=["arm"]), adjust="age")
    sites = dataset(cohort(arm=np.arange(300) % 8))
    with pytest.raises(ValueError, match="categorical"):
        cw.concordance(cw.impute(sites, m=2), cluster="arm")
    assert cw.concordance(cw.impute(sites, m=2, categorical="arm"), cluster="arm").clusters == 8
    with pytest.raises(ValueError, match="One imputation"):
        cw.concordance(imputed.isel(imputation=[0]))


def test_a_marker_that_found_no_room_may_not_be_adjusted():
    noise = np.random.default_rng(1).normal(size=(300, 45))
    table = cohort(**{f"m{k}": column for k, column in enumerate(noise.T)})
    imputed = cw.impute(dataset(table, ["x", "m*"], ["age"]), m=2)
    assert cw.concordance(imputed).c.notnull().all()
    with pytest.raises(ValueError, match=r"'age'.*credit"):
        cw.concordance(imputed, adjust="age")
    assert (cw.regress(imputed, ["age", "x"]).n == 300).all()
    assert cw.concordance(imputed.sel(biomarker=["x"]), adjust="age").c.notnull().all()


def long_form(table, imputed):
    """As mice's `complete(imp, "long", include = TRUE)` gives it."""
    copies = [table]
    for k in range(imputed.sizes["imputation"]):
        one = imputed.isel(imputation=k)
        filled = {"crp": one.marker.values[:, 1], "age": one.age.values, "grade": one.grade.values}
        copies.append(table.assign(**filled))
    return pd.concat(copies, keys=range(len(copies)), names=[".imp", ".id"]).reset_index()


def read(long):
    outcome = {"death": cw.TimeToEvent("time", "died")}
    return cw.read_imputations(long, ["x", "crp"], outcome, ["age", "grade", "arm"])


def test_mices_long_form_pools_as_our_own(imputed, tmp_path):
    long = long_form(cohort(), imputed)
    shuffled = pd.concat([long[long[".imp"] > 0].sample(frac=1), long[long[".imp"] == 0]])
    shuffled.to_csv(path := tmp_path / "long.csv", index=False, na_rep="NA")
    theirs = read(path)
    found = [cw.compare(each, adjust="age") for each in (theirs.sortby("subject"), imputed)]
    for name in ("c", "c_se", "p", "delta_fmi", "unimputed_c"):
        xr.testing.assert_allclose(found[0][name], found[1][name])


def test_a_spoilt_long_form_is_refused(imputed):
    long = long_form(cohort(), imputed)
    changed, unfilled = long.copy(), long.copy()
    changed.loc[700, "x"] += 1
    unfilled.loc[600 + long.age.isna().idxmax(), "age"] = np.nan
    spoilt = {
        "include = TRUE": long[long[".imp"] > 0],
        "Imputation 2 has no row for subject 100": long.drop(700),
        "more than once": pd.concat([long, long[-1:]]),
        "Imputation 2 changes the observed value of 'x' for subject 100": changed,
        "Imputation 2 .* of 'age'": unfilled,
        "two imputations": long[long[".imp"] < 2],
    }
    for message, table in spoilt.items():
        with pytest.raises(ValueError, match=message):
            read(table)


def test_subjects_that_where_has_blanked_take_no_part(data):
    blanked, kept = data.where(data.arm == 1), data.isel(subject=data.arm == 1)
    found = (cw.concordance(cw.impute(each, m=2)) for each in (blanked, kept))
    xr.testing.assert_allclose(*(each[["c", "c_se", "n"]] for each in found))


def test_dates_flags_grades_and_odd_names_are_filled_in_kind():
    table = cohort()
    lacks = table.age.isna()
    table["seen on"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(table.index, "D")).where(
        ~lacks
    )
    table["event"] = (table.x > 0).astype(object).where(~lacks)
    table["grade"] = pd.Categorical(table.grade, ["low", "mid", "high"], ordered=True)
    data = dataset(table, covariates=["seen on", "event", "grade"])
    data = data.chunk(biomarker=1).assign_coords(held=("subject", table.grade.array))
    imputed = cw.impute(data.sel(outcome="death"), m=2)
    cw.save(imputed, file := io.BytesIO())
    imputed = cw.load(file)
    for name in ("seen on", "event", "grade", "held"):
        assert cw.added_value(imputed, name).n.max() == 300
    for name in ("grade", "held"):
        assert cw.regress(imputed, name).term.values[0] == f"{name}=low"
    assert cw.describe(imputed).equals(cw.describe(data))
    assert len(cw.plots.imputed(imputed).axes) == 5


def test_a_measured_covariate_needs_no_column_for_each_of_its_values():
    data = dataset(cohort(5000))
    cw.impute(dataset(cohort()), m=2)  # so that compiling is not counted
    tracemalloc.start()
    cw.impute(data, m=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 5000  # bytes; a flag for each subject and value takes 3,750 a subject
