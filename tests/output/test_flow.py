import numpy as np
import pytest

import concordwidgets as cw
from concordwidgets.data.layout import validate

TABLE = cw.examples.table("pbc")
STEPS = slice("not_read", "other")


@pytest.fixture(scope="module")
def data():
    outcomes = {"death": cw.TimeToEvent("time", "status", event=2), "stage": "stage"}
    return cw.dataset(TABLE, ["bili", "chol", "platelet"], outcomes, ["age", "sex", "ascites"])


@pytest.mark.parametrize("select", ["where", "isel"])
def test_each_subject_is_counted_once_at_the_first_step_failed(data, select):
    older = data.age > 45
    some = data.where(older) if select == "where" else data.isel(subject=older)
    flow = cw.table(cw.added_value(some, base=["age", "ascites"]), "flow")
    for row in flow.itertuples():
        left = TABLE[TABLE.age > 45]
        assert (row.in_file, row.outside_subgroup) == (418, 418 - len(left))
        outcome = "stage" if row.outcome == "stage" else "time"
        columns = [outcome, "ascites", row.biomarker]
        counts = row.without_outcome, row.without_covariate, row.without_marker
        for column, count in zip(columns, counts, strict=True):
            assert count == left[column].isna().sum()
            left = left.dropna(subset=column)
        assert (row.other, row.analysed) == (0, len(left))


def test_a_subject_without_outcome_or_marker_is_not_outside_a_subgroup(data, tmp_path):
    some = data.sel(biomarker=["chol"], outcome=["stage"])  # Six patients lack both.
    flow = cw.table(cw.concordance(some), "flow")
    assert (flow.outside_subgroup.item(), flow.without_outcome.item()) == (0, 6)
    older = some.where(some.age > 45)
    cw.save(older, tmp_path / "older.nc")
    whole = data.where(data.age > 45)
    for each in (older, cw.load(tmp_path / "older.nc"), cw.impute(whole, m=2), validate(whole)):
        flow = cw.table(cw.concordance(each), "flow")
        assert (flow.outside_subgroup == (TABLE.age <= 45).sum()).all()

    lost = TABLE.assign(status=TABLE.status.mask(TABLE.chol.isna()))
    with pytest.warns(UserWarning):
        timed = cw.dataset(lost, ["chol"], {"death": cw.TimeToEvent("time", "status", event=2)})
    flow = cw.table(cw.concordance(timed), "flow")
    assert (flow.outside_subgroup.item(), flow.without_outcome.item()) == (0, 134)


ANALYSES = {
    "concordance": lambda data: cw.concordance(data, missing="complete"),
    "lazy": lambda data: cw.concordance(data.chunk(biomarker=2)),
    "compare": lambda data: cw.compare(data, by="sex", horizon=[1000, 2000]),
    "rank": lambda data: cw.rank(data, adjust="ascites"),
    "contrast": lambda data: cw.contrast(data, across="outcome"),
    "diagnostics": cw.diagnostics,
    "regress": lambda data: cw.regress(data, ["chol", "ascites"]),
    "describe": cw.describe,
    "survival": cw.survival,
    "roc": lambda data: cw.roc(data, horizon=1000),
    "oakes": lambda data: cw.oakes(data, "chol", "stage", covariates="ascites"),
    "combine": lambda data: cw.combine(data.sel(outcome="death"), base="ascites", repeats=1),
}


@pytest.mark.parametrize("analysis", ANALYSES)
def test_the_flow_of_any_result_adds_up(data, analysis):
    result = ANALYSES[analysis](data)
    flow = cw.table(result, "flow")
    steps = flow.loc[:, STEPS]
    assert (steps >= 0).all().all() and (flow["other"] < 10).all()
    np.testing.assert_array_equal(flow["in_file"] - steps.sum(axis=1), flow["analysed"])
    assert len(cw.table(result, "flow", journal=True))
    if analysis in ("lazy", "survival", "roc"):
        chol = flow.query("outcome == 'death' and biomarker == 'chol'")
        assert chol[["without_marker", "analysed"]].values.tolist() == [[134, 284]]


def test_a_finding_says_who_was_left_out_only_past_a_tenth(data):
    result = cw.concordance(data).sel(outcome="death")
    assert "left out" not in cw.sentence(result, "platelet")  # 11 of 418
    assert "134 of the 418" in cw.sentence(result, "chol")
    assert "left out" not in cw.sentence(
        cw.concordance(data.where(data.sex == "m")), "bili", None, "death"
    )
    adjusted = cw.added_value(data, base="ascites").sel(outcome="death", biomarker="bili")
    assert "106 of the 418" in cw.sentence(adjusted) and "lacked ascites" in cw.sentence(adjusted)
    page = cw.report(adjusted, parts=["findings", "tables"]).html
    assert "106 of the 418" in page and "The flow of subjects" in page


def test_weights_of_zero_and_unjoined_subjects_are_told(data):
    assays = TABLE[["id", "bili"]].iloc[18:]
    clinical = TABLE.drop(columns="bili").assign(w=(TABLE.id <= 410) * 1.0)
    with pytest.warns(cw.DataWarning, match="no assays"):
        joined = cw.dataset(
            clinical, ["bili"], "stage", covariates=["w"], subject="id", assays=assays
        )
    row = cw.table(cw.concordance(joined, weights="w"), "flow").iloc[0]
    assert (row.not_joined, row.without_marker, row.without_weight) == (18, 18, 8)


def test_a_saved_result_keeps_its_flow(data, tmp_path):
    cw.save(result := cw.rank(data), tmp_path / "result.nc")
    assert cw.table(cw.load(tmp_path / "result.nc"), "flow").equals(cw.table(result, "flow"))
