"""Every analysis's sentences, tables, files and figures say what its numbers rest on.

One matrix: each of `PRESENTATIONS`, with each fact that can hold of it, in each kind of output.
A fact is looked for by a value that nothing else has, so the wording is free to change.
"""

import re
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache

import pytest
from matplotlib.text import Text

import concordwidgets as cw
from concordwidgets.output.analyses import PRESENTATIONS, presentation_of
from concordwidgets.output.presentation import Picture
from concordwidgets.output.results import check_result
from concordwidgets.output.table import table_names
from concordwidgets.widgets.model import exports

EVERYWHERE = ("sentence", "tables", "methods", "figures")


@dataclass(frozen=True)
class Fact:
    value: object  # of the option
    sign: str  # a pattern by which a reader would know of it
    told_in: tuple[str, ...]


FACTS = {
    "subgroup": Fact("zq_adults", "zq_adults", EVERYWHERE),
    "horizon": Fact(1234, "1,?234", EVERYWHERE),
    "adjust": Fact(["zq_age"], "zq_age", EVERYWHERE),
    "base": Fact(["zq_age"], "zq_age", ("sentence", "tables", "methods")),
    "covariates": Fact(["zq_age"], "zq_age", EVERYWHERE),
    "survey": Fact(cw.Survey("zq_weight", "zq_half", "zq_site"), "(?i)survey", EVERYWHERE),
    "strata": Fact("zq_half", "zq_half", ("sentence", "tables", "methods")),
    "weights": Fact("zq_weight", "zq_weight", ("tables", "methods")),
    "cluster": Fact("zq_site", "zq_site", ("tables", "methods")),
    "method": Fact("harrell", "Harrell's C|no weighting", ("tables", "methods")),
}
DESIGN = ("weights", "cluster")
OF_C = (*DESIGN, "horizon", "adjust", "strata", "method")


def death(data):
    return data.sel(outcome=["death"])


def validate(data, base=(), **options):
    first, second = (death(data).isel(subject=slice(start, None, 2)) for start in (0, 1))
    model = cw.combine(first, base=base, horizon=options.pop("horizon", 1000), repeats=1)
    return cw.validate(model, second, **options)


# Each analysis, given the data and options, with the facts that are among its options.
ANALYSES = {
    "concordance": (lambda data, **x: cw.concordance(death(data), **x), OF_C),
    "compare": (lambda data, **x: cw.compare(death(data), **x), OF_C),
    "rank": (lambda data, **x: cw.rank(death(data), **x), OF_C),
    "contrast": (lambda data, **x: cw.contrast(death(data), by="trt", **x), OF_C),
    "covariance": (lambda data, **x: cw.covariance(death(data), **x), OF_C),
    "diagnostics": (lambda data, **x: cw.diagnostics(death(data), **x), ["weights"]),
    "influential": (lambda data, **x: cw.influential(death(data), "bili", "albumin", **x), OF_C),
    "added_value": (
        lambda data, **x: cw.added_value(death(data), **x),
        (*DESIGN, "horizon", "base", "strata"),
    ),
    "combine": (
        lambda data, **x: cw.combine(death(data), repeats=1, **x),
        (*DESIGN, "horizon", "base"),
    ),
    "validate": (validate, (*DESIGN, "horizon")),
    "regress": (
        lambda data, **x: cw.regress(death(data), ["bili", "albumin"], **x),
        (*DESIGN, "horizon", "strata"),
    ),
    "oakes": (
        lambda data, **x: cw.oakes(data, "death", "albumin", **x),
        (*DESIGN, "covariates", "strata"),
    ),
    "describe": (cw.describe, ["weights"]),
    "roc": (lambda data, **x: cw.roc(death(data), **{"horizon": 1000} | x), (*DESIGN, "horizon")),
    "survival": (lambda data, **x: cw.survival(death(data), **x), DESIGN),
    "power": (
        lambda data, **x: cw.power(cw.compare(death(data), **x), "bili", "albumin", delta=0.05),
        ("horizon", "adjust"),
    ),
}
COLUMNS_ADDED = ["zq_age", "zq_half", "zq_weight", "zq_site"]


@cache
def study(survey=None):
    table = cw.examples.table("pbc").dropna(subset=["trt"])
    table = table.assign(
        id=[f"PATIENT-{k}" for k in table["id"]],
        zq_age=table["age"],
        zq_half=table["id"] // 40 % 2,
        zq_weight=1 + table["id"] % 3,
        zq_site=table["id"] // 2 % 20,
    )
    outcomes = {"death": cw.TimeToEvent("time", "status", 2, unit="days")}
    covariates = ["trt"] if survey else ["trt", *COLUMNS_ADDED]
    return cw.dataset(table, ["bili", "albumin"], outcomes, covariates, "id", survey=survey)


def words_of(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def outputs_of(result):
    """Each kind of output as texts, by name. The tables are as a CSV file and as printed."""
    presentation, tables, figures = presentation_of(result), {}, {}
    shown = check_result(result, *PRESENTATIONS)
    for rows in table_names(shown):
        with suppress(ValueError):  # A table may need an option that was not given.
            if not (tidy := cw.table(result, rows)).empty:
                tables[f"{rows}, CSV"] = cw.table_bytes(tidy, "csv").decode()
                printed = cw.table(result, rows, journal=True)
                tables[f"{rows}, printed"] = cw.table_text(printed).replace("\\", "")
    for block in presentation.section(shown) if presentation.section else ():
        if isinstance(block, Picture):
            plot = getattr(cw.plots, block.plot) if isinstance(block.plot, str) else block.plot
            figures[plot.__name__] = words_of(plot(*block.arguments, **block.options))
    one = {"biomarker": "bili"} if shown.attrs["analysis"] in ("roc", "survival") else {}
    return {
        "sentence": {"sentence": cw.sentence(result, **one)} if presentation.sentence else {},
        "methods": {"methods": cw.methods(result)} if presentation.methods else {},
        "tables": tables,
        "figures": figures,
    }


@cache
def outputs(analysis, case):
    """Of the analysis with no option, with every one of its facts, or on a survey."""
    run, facts = ANALYSES[analysis]
    if case == "survey":
        return outputs_of(run(study(FACTS["survey"].value)))
    if case == "plain":
        return outputs_of(run(study()))
    options, subgroup = {name: FACTS[name].value for name in facts}, FACTS["subgroup"].value
    if analysis == "describe":  # Its result is a table, which takes the record from the data.
        return outputs_of(run(cw.as_slice(study(), subgroup), **options))
    return outputs_of(cw.as_slice(run(study(), **options), subgroup))


def texts(found, kinds=EVERYWHERE):
    return {f"{kind}: {name}": text for kind in kinds for name, text in found[kind].items()}


def test_the_matrix_has_every_analysis():
    assert ANALYSES.keys() == PRESENTATIONS.keys()


@pytest.mark.parametrize(
    ("analysis", "fact"),
    [
        (name, fact)
        for name, (_, own) in ANALYSES.items()
        for fact in ("subgroup", "survey", *own)
        if (name, fact) != ("influential", "survey")  # which it refuses
    ],
)
def test_a_fact_is_told_where_it_holds_and_nowhere_else(analysis, fact):
    sign, told_in = FACTS[fact].sign, FACTS[fact].told_in
    holding = texts(outputs(analysis, "survey" if fact == "survey" else "all"), told_in)
    assert [name for name, text in holding.items() if not re.search(sign, text)] == []
    plain = texts(outputs(analysis, "plain"), ("sentence", "methods", "figures"))
    assert [name for name, text in plain.items() if re.search(sign, text)] == []


@pytest.mark.parametrize("analysis", ANALYSES)
def test_only_what_no_report_takes_names_a_subject(analysis):
    named = any("PATIENT" in text for text in texts(outputs(analysis, "plain")).values())
    assert named == (PRESENTATIONS[analysis].section is None)


@pytest.mark.parametrize("analysis", [x for x, (_, own) in ANALYSES.items() if "method" in own])
def test_an_auc_is_never_called_c(analysis):
    result = ANALYSES[analysis][0](study(), measure="auc", horizon="5 years")
    for name, text in texts(outputs_of(result)).items():
        text = text.partition("\n\n")[0] if name.startswith("methods") else text  # no references
        assert not re.search(r"\bC\b", text), name
        assert "AUC" in text or name == "figures: covariance", name


@pytest.mark.parametrize("analysis", [x for x, (_, own) in ANALYSES.items() if "method" in own])
def test_an_automatic_horizon_is_told_as_a_chosen_one_is(analysis):
    table = cw.examples.table("mgus2").assign(trt=lambda table: table["id"] % 2)
    outcomes = {"death": cw.TimeToEvent("ptime", "pstat", unit="months")}
    data = cw.dataset(table, {"bili": "hgb", "albumin": "creat"}, outcomes, ["trt"])
    result = ANALYSES[analysis][0](data)
    end = result["horizon_used"].max().item()
    assert end < table["ptime"].max()
    for name, text in texts(outputs_of(result)).items():
        assert f"{end:g}" in text, name


def test_the_workbench_tells_its_subgroup_in_every_result_and_figure():
    settings = {"combined": ["bili"], "subgroup": {"zq_age": (41.5, None)}, "tab": "Export"}
    with closing(cw.explore(study(), **settings)) as workbench:
        workbench.settle(*workbench.tabs)
        results, figures = exports.results(workbench), exports.figures(workbench)
        assert {"description", "result", "ranking", "roc", "added", "model", "fit"} <= set(results)
        for name, step in results.items():
            assert "41.5" in step.run().attrs["subgroup"], name
        for name, step in figures.items():
            assert "41.5" in words_of(step.run()), name
