"""Each remedy that a message can name is raised from a file, followed by pointing, and works.

A case makes one mistake. It has a way on for every control that its message names, and each way is
tried from the start, with only the controls that are then in sight.
"""

import ast
import io
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.engine.oakes.methods import METHODS
from concordwidgets.widgets.model.options import CONTROLS
from concordwidgets.widgets.model.remedies import explain
from concordwidgets.widgets.parts import panel as panel_module
from concordwidgets.widgets.tabs import TABS
from tests.widgets import pointing
from tests.widgets.pointing import opened, visible

PYTHON = re.compile(r"cw\.|with \w+=|`")
DRAWERS = ("Method and design", "Adjust for", "Subgroup", "Markers and outcomes", "Reading options")
N = 120
ROW = np.arange(N)
_RANDOM = np.random.default_rng(0)
_RISK = _RANDOM.normal(size=N)
STUDY = pd.DataFrame(
    {
        "id": [f"s{row}" for row in ROW],
        "days": (400 * np.exp(-_RISK + _RANDOM.normal(size=N)) + 2).round(),
        "status": (_RANDOM.random(N) < 0.7).astype(int),
        "age": _RANDOM.uniform(30, 80, N).round(1),
        "sex": np.where(ROW % 2, "f", "m"),
        **{x: np.exp(_RISK + _RANDOM.normal(size=N)).round(3) + 0.1 for x in ("crp", "il6")},
    }
)
AGE, CRP, DAYS, STATUS = (STUDY[name].to_numpy() for name in ("age", "crp", "days", "status"))
LOW = CRP < 0.5


class User:
    """Points at whatever is in sight in the workbench. Each action returns the user."""

    def __init__(self, workbench):
        self.state, self.own_jobs, self.data = workbench, [], opened(workbench)

    @property
    def children(self):
        return [x for x in visible(self.state.widget) if not hasattr(x, "children")]

    def __getattr__(self, action):
        if action not in ("choose", "tick", "type_in", "press"):
            raise AttributeError(action)

        def act(*arguments):
            getattr(pointing, action)(self, *arguments)
            opened(self.state)
            return self

        return act

    def open(self, drawer):
        (button,) = (
            x
            for x in self.children
            if getattr(x, "description", "").startswith(drawer) and hasattr(x, "icon")
        )
        button.value = True
        return self

    def check(self, label):
        pointing.control(self, label).value = True
        return self

    def assign(self, role, *columns):
        pointing.assign(self.data, role, *columns)
        return self

    def answer(self, words):
        pointing.answer(self.data, words)
        return self

    def upload(self, content, name="study.csv", assays=False):
        pointing.upload(self.data, content, name, self.data.assay_upload if assays else None)
        return self

    def add_limit(self, marker, limit=""):
        self.press("Add a detection limit").choose("Biomarker", marker)
        return self.type_in("Limit", limit)

    def keep_only(self, column, low):
        self.choose("Keep subjects by", column).press("Add condition")
        return self.type_in("From", low)

    def validate_on(self, table):
        opened(self.state)
        second = opened(self.open("Validate on a second file").state).second
        pointing.upload(second, table, "second.csv")
        return self.use_cohort()

    def use_cohort(self):
        pointing.press(opened(self.state).second, "Use this cohort")
        return self

    def use_roles(self):
        loader = self.data.loader
        if loader.has_unapplied_roles() and not (loader.reading.error or loader.joining.error):
            self.press("Use these roles")

    def problems(self):
        """What the open tab says is wrong, and the remedies behind that."""
        panel, loader = opened(self.state), self.data.loader
        jobs, warnings = panel.status.jobs, []
        if panel is self.data:
            jobs, warnings = (
                [loader.reading, loader.joining, loader.building],
                panel.list_warnings(),
            )
        elif found := self.state.findings(self.state.tab):
            warnings = [found.error] if found.error else []
        said = [job.error for job in jobs] + [explain(x, panel.remedies) for x in warnings]
        remedies = [x for each in (*jobs, *warnings) for x in getattr(each, "remedies", ())]
        return " ".join(filter(None, said)), {x.setting for x in remedies} & panel.remedies.keys()


@dataclass
class Case:
    ways: Mapping[str, Callable[[User], object]]  # by the setting that each remedy names
    columns: Mapping[str, object] = field(default_factory=dict)  # that differ from `STUDY`
    roles: Callable[[User], object] = lambda user: None  # what is done in the Data tab first
    tab: str = "Data"
    settings: Mapping[str, object] = field(default_factory=dict)
    file: bytes | None = None
    cohort: Mapping[str, object] | None = None  # the columns in which a second one differs
    patches: Mapping[str, object] = field(default_factory=dict)  # what is hard to bring about


def csv(table=STUDY, **options):
    return table.to_csv(index=False, **options).encode()


def first_is(value, values):
    return [value, *values[1:]]


def with_assays(table):
    return lambda user: user.upload(table, "assays.csv", assays=True)


def covariate(*names):
    return lambda user: user.assign("Covariate", *names)


def flagged(limit):
    return lambda user: user.type_in("Limit", limit)


def workbook():
    with pd.ExcelWriter(file := io.BytesIO()) as book:
        for name in ("first", "second"):
            STUDY.to_excel(book, sheet_name=name, index=False)
    return file.getvalue()


def dates(days, form="%Y-%m-%d"):
    return (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime(form)


LINES = csv().splitlines()
TNF = pd.DataFrame({"id": STUDY["id"], "tnf": CRP[::-1]})
OLINK = pd.DataFrame(
    {"SampleID": STUDY["id"], "OlinkID": "OID00001", "Assay": "TNF", "NPX": CRP[::-1], "LOD": 0.0}
).assign(QC_Warning=np.where(ROW % 20, "Pass", "Warning"))

OF_FILES = {
    "a broken row": Case(
        {"skip": lambda user: user.type_in("Skip rows", "6")},
        file=b"\n".join([*LINES[:5], LINES[5] + b",1,2", *LINES[6:]]),
    ),
    "a header that is one cell short": Case(
        {"row_names": lambda user: user.choose("First column", "has no name")},
        file=b"\n".join(
            [
                *csv(STUDY[[*STUDY.columns[1:4], "crp", "il6", "sex"]]).splitlines()[:1],
                *csv(STUDY[[*STUDY.columns[:4], "crp", "il6", "sex"]]).splitlines()[1:],
            ]
        ),
    ),
    "another encoding": Case(
        {"encoding": lambda user: user.choose("Encoding", "cp1252")},
        file=csv(STUDY.rename(columns={"il6": "il6 µg"})).decode().encode("cp1252"),
        roles=lambda user: user.open("Reading options").choose("Encoding", "utf-8"),
    ),
    "a separator that cannot be told": Case(
        {"separator": lambda user: user.choose("Separator", "semicolon")},
        file=csv(sep=";", decimal=","),
        patches={"clevercsv.Sniffer.sniff": lambda *arguments: None},
    ),
    "two sheets": Case({"sheet": lambda user: user.choose("Sheet", "first")}, file=workbook()),
    "a mark that may be decimal": Case(
        {"decimal": lambda user: user.choose("Decimal mark", "comma")},
        file=csv(
            STUDY.round()
            .astype(str)
            .replace(r"\.0$", "", regex=True)
            .assign(crp=[f"{1 + k % 9},{101 + k}" for k in ROW]),
            sep="\t",
        ),
        roles=lambda user: user.assign("Biomarker", "crp"),
    ),
    "warnings in an Olink file": Case(
        {"qc_warnings": lambda user: user.choose("QC warnings", "left out")},
        roles=with_assays(OLINK),
    ),
    "a likely code for no value": Case(
        {
            "missing": lambda user: (
                user.press("Add a code for no value")
                .choose("In column", "crp")
                .type_in("Codes", "-999")
            ),
            "not_missing": lambda user: user.answer("as real"),
        },
        {"crp": first_is(-999, CRP)},
    ),
    "a word for a low value": Case(
        {
            "limit": lambda user: user.add_limit("crp", "0.1"),
            "side": lambda user: user.add_limit("crp", "500").choose(
                "The true value is", "above the limit"
            ),
        },
        {"crp": first_is("ND", CRP)},
    ),
    "a limit without a flag": Case(
        {"flag": lambda user: user.choose("Flag", "low")},
        {"low": LOW.astype(int), "crp": np.maximum(CRP, 0.5)},
        lambda user: user.assign("Not used", "low").add_limit("crp", "0.5"),
    ),
    "a censored value in an outcome": Case(
        {
            "status": lambda user: (
                user.assign("Not used", "score")
                .press("Add a time to event")
                .choose("Time", "age", 1)
                .choose("Status", "ended", 1)
            )
        },
        {"score": first_is(">9", ROW), "ended": ROW % 2},
        lambda user: user.assign("Outcome", "score").assign("Not used", "ended"),
    ),
    "grades in words": Case(
        {"levels": lambda user: user.tick("score", "bad", "mild", "none")},
        {"score": np.array(["mild", "bad", "none"])[ROW % 3]},
        lambda user: user.assign("Outcome", "score"),
    ),
    "a letter among a covariate's numbers": Case(
        {
            "categories": lambda user: user.tick("Codes that are categories", "site"),
            "missing": lambda user: user.answer("as missing"),
        },
        {"site": first_is("4o", ROW % 15)},
        covariate("site"),
    ),
    "a number that gives no classes": Case(
        {"cuts": lambda user: user.type_in("Cut at", "1")},
        {"dose": np.where(ROW < 5, ROW, 0)},
        lambda user: user.press("Cut a number into classes").choose("Number", "dose"),
    ),
    "a status that was not ticked": Case(
        {
            "event": lambda user: user.tick("Event", "1", "2"),
            "censored": lambda user: user.tick("Censored", "0", "2"),
        },
        {"status": np.where(ROW < 10, 2, STATUS)},
        lambda user: user.tick("Event", "1").tick("Censored", "0"),
    ),
    "a time that is split over two columns": Case(
        {"time": lambda user: user.choose("Or else", "seen")},
        {"days": np.where(STATUS, DAYS, np.nan), "seen": np.where(STATUS, np.nan, DAYS)},
        lambda user: user.assign("Not used", "seen"),
    ),
    "a date that reads two ways": Case(
        {"dayfirst": lambda user: user.choose("Date order", "day first")},
        {"days": [f"0{1 + k % 9}/0{2 + k % 7}/2021" for k in ROW], "entry": "01/01/2021"},
        lambda user: (
            user.assign("Time to event", "days")
            .assign("Event status", "status")
            .choose("Start date", "entry")
        ),
    ),
    "an event after another's follow-up": Case(
        {"late_events": lambda user: user.choose("Late events", "censor before them")},
        {"os_days": DAYS + 100 * (ROW % 3 == 0), "os_status": (ROW % 3 == 0).astype(int)},
        lambda user: user.tick("Counts too", "os"),
    ),
    "two variables with one label": Case(
        {"labels": lambda user: user.type_in("Label", "Interleukin 6")},
        roles=lambda user: (
            user.press("Add a label or unit").choose("Variable", "il6").type_in("Label", "crp")
        ),
    ),
    "two eyes of one subject": Case(
        {"cluster": covariate("id")},
        {"id": [f"s{row // 2}" for row in ROW]},
        lambda user: user.assign("Subject id", "id"),
    ),
    "assays under another id": Case(
        {"assay_subject": lambda user: user.choose("Id column", "tube")},
        roles=lambda user: with_assays(TNF.rename(columns={"id": "tube"}))(user).choose(
            "Id column", "automatic"
        ),
    ),
    "a sample that was run twice": Case(
        {"repeats": lambda user: user.choose("Repeats", "their mean")},
        roles=with_assays(pd.concat([TNF, TNF.head(1).assign(tnf=9.5)])),
    ),
    "samples that match another column": Case(
        {"join_on": lambda user: user.answer("Join on 'tube'")},
        {"id": ROW + 1, "tube": N - ROW},
        lambda user: with_assays(pd.DataFrame({"SampleID": N - ROW, "tnf": CRP}))(
            user.assign("Not used", "tube")
        ),
    ),
}

LITTLE_MEMORY = {
    "concordwidgets.runtime.memory.ALWAYS_FITS": 0,
    "concordwidgets.runtime.memory.available_memory": lambda: 700_000,
}
PANEL = {f"m{k}": _RANDOM.lognormal(size=N).round(3) for k in range(100)}
SITE = {"columns": {"site": ROW % 3, "family": ROW // 3}, "roles": covariate("site", "family")}
ENTRY = {
    "columns": {"entry": DAYS // 3},
    "roles": lambda user: user.assign("Not used", "entry").choose("Entry time", "entry"),
}


def cut(user, name):
    return user.press("Cut a number into classes").choose("Number", name).press("Use these roles")


def oakes(**options):
    return {"predictor": "crp", "response": "il6"} | options


OF_ANALYSES = {
    "Harrell's AUC": Case(
        {"method": lambda user: user.choose("Estimator", "ipcw")},
        tab="Overview",
        settings={"method": "harrell", "measure": "auc"},
    ),
    "an AUC with delayed entry": Case(
        {"measure": lambda user: user.choose("Measure", "c")},
        **ENTRY,
        tab="Overview",
        settings={"measure": "auc"},
    ),
    "censoring groups with delayed entry": Case(
        {"censoring_by": lambda user: user.tick("Censoring depends on")},
        **ENTRY,
        tab="Pairs",
        settings={"censoring_by": "sex"},
    ),
    "competing events with delayed entry": Case(
        {"censored": lambda user: user.tick("Censored", "0", "2")},
        {"entry": DAYS // 3, "status": np.where(ROW < 10, 2, STATUS)},
        lambda user: ENTRY["roles"](user).tick("Event", "1").tick("Competing event", "2"),
        "Overview",
    ),
    "a censoring group that ends early": Case(
        {
            "censoring_by": lambda user: user.tick("Censoring depends on"),
            "horizon": lambda user: user.type_in(
                "Up to time", re.search(r"stop at ([\d.]+\d)", user.problems()[0])[1]
            ),
        },
        {"ward": np.where(DAYS < 150, "acute", "other")},
        covariate("ward"),
        "Overview",
        {"censoring_by": "ward"},
    ),
    "a negative weight": Case(
        {"subgroup": lambda user: user.keep_only("w", "0")},
        {"w": first_is(-2.5, 1 + AGE / 50)},
        covariate("w"),
        "Overview",
        {"weights": "w"},
    ),
    "three clusters": Case(
        {
            "strata": lambda user: user.tick("Compare only within", "site").tick("Clusters"),
            "survey": lambda user: (
                user.press("Add a survey design")
                .choose("Survey weights", "age")
                .choose("Survey strata", "sex")
                .choose("Sampling units", "site")
                .press("Use these roles")
                .state.update(cluster=None)
            ),
        },
        **SITE,
        tab="Overview",
        settings={"cluster": "site"},
    ),
    "strata of a measurement": Case(
        {"cuts": lambda user: cut(user, "age").state.update(strata="age class")},
        tab="Overview",
        settings={"strata": "age"},
    ),
    "groups of a few subjects": Case(
        {
            "by": lambda user: user.choose("Side by side", "sex"),
            "cuts": lambda user: cut(user, "family").state.update(by="family class"),
        },
        **SITE,
        tab="Overview",
        settings={"by": "family"},
    ),
    "years without a unit": Case(
        {"unit": lambda user: user.choose("Unit", "days")},
        roles=lambda user: user.choose("Unit", "not given"),
        tab="Overview",
        settings={"horizon": "1 year"},
    ),
    "an adjustment that repeats the outcome": Case(
        {"adjust": lambda user: user.tick("What is already known", "age")},
        {"copy": DAYS},
        covariate("copy"),
        "Overview",
        {"adjust": "copy"},
    ),
    "a base that repeats the outcome": Case(
        {"base": lambda user: user.tick("Base model", "age")},
        {"copy": DAYS},
        covariate("copy"),
        "Added value",
        {"base": ["copy"]},
    ),
    "a base that was left out of the imputation": Case(
        {"impute_from": lambda user: user.tick("Impute from", "age", "sex")},
        {"crp": np.where(ROW % 9, CRP, np.nan)},
        tab="Added value",
        settings={"base": ["age"], "imputations": 2, "impute_from": ["sex"]},
    ),
    "a marker too rare to impute": Case(
        {"biomarkers": lambda user: user.assign("Not used", "tnf")},
        {"tnf": np.where(ROW < 3, CRP, np.nan)},
        lambda user: user.assign("Biomarker", "tnf"),
        "Overview",
        {"imputations": 2},
    ),
    "an outcome too rare to impute from": Case(
        {"outcomes": lambda user: user.assign("Not used", "score")},
        {"score": np.where(ROW < 3, CRP, np.nan), "crp": np.where(ROW % 9, CRP, np.nan)},
        lambda user: user.assign("Outcome", "score"),
        "Overview",
        {"imputations": 2},
    ),
    "more pairs than the memory holds": Case(
        {"versus": lambda user: user.tick("Test only against (none ticked: all pairs)", "crp")},
        PANEL,
        tab="Pairs",
        patches=LITTLE_MEMORY,
    ),
    "more markers than the memory holds": Case(
        {"markers": lambda user: user.tick("Markers to combine", "crp", "il6")},
        PANEL,
        tab="Combine",
        settings={"combined": list(PANEL)},
        patches=LITTLE_MEMORY,
    ),
    "a cut below a limit": Case(
        {"cuts": lambda user: user.type_in("Or cut at", "1")},
        {"crp": np.where(LOW, "<0.5", CRP)},
        tab="Table 1",
        settings={"table_by": "crp", "table_cuts": {"crp": [0.3]}},
    ),
    "columns by a family": Case(
        {"by": lambda user: user.choose("Columns by", "sex")},
        {"family": [f"f{row // 3}" for row in ROW]},
        covariate("family"),
        "Table 1",
        {"table_by": "family"},
    ),
    "the logarithm of zero": Case(
        {"transform": lambda user: user.choose("Logarithm", "none")},
        {"crp": first_is(0, CRP)},
        tab="Oakes",
        settings=oakes(oakes_options={"transform": "log2"}),
    ),
    "a count that is none": Case(
        {"family": lambda user: user.choose("Family", "gaussian")},
        {"il6": STUDY["il6"] - 1},
        tab="Oakes",
        settings=oakes(family="poisson"),
    ),
    "a censored response": Case(
        {"responses": lambda user: user.choose("Response", "il6")},
        tab="Oakes",
        settings=oakes(response="status"),
    ),
    "a predictor with delayed entry": Case(
        {"predictors": lambda user: user.choose("Predictor", "crp")},
        **ENTRY,
        tab="Oakes",
        settings=oakes(predictor="status"),
    ),
    "a method that cannot adjust": Case(
        {"method": lambda user: user.choose("Method", "auto")},
        tab="Oakes",
        settings=oakes(predictor="status", oakes_method="exponential_components", covariates="age"),
    ),
    "a method for two predictors": Case(
        {
            "joint": lambda user: (
                user.open("Several at once")
                .tick("Predictors", "status", "os")
                .check("All predictors in one model")
            )
        },
        {"os_days": DAYS[::-1], "os_status": STATUS[::-1]},
        tab="Oakes",
        settings=oakes(
            predictor="status", oakes_method=next(k for k, x in METHODS.items() if x.two_predictors)
        ),
    ),
    "an impossible correlation": Case(
        {
            "correlation": lambda user: user.type_in(
                "Correlation", re.search(r"from (\S+) to", user.problems()[0])[1]
            )
        },
        tab="Power",
        settings={"power_options": {"c": [0.9, 0.85], "correlation": 0.1, "n": 16}},
    ),
    "a correlation above one": Case(
        {"correlation": lambda user: user.type_in("Correlation", "0.5")},
        tab="Power",
        settings={"power_options": {"c": [0.75, 0.7], "correlation": 5, "n": 16}},
    ),
    "two equal markers": Case(
        {"c": lambda user: user.type_in("C of one marker", "0.95")},
        tab="Power",
        settings={"power_options": {"c": [0.6, 0.6], "correlation": None}},
    ),
    "a difference that puts C above one": Case(
        {"delta": lambda user: user.type_in("Difference to find", "0.05")},
        tab="Power",
        settings={"power_options": {"delta": 0.45}},
    ),
}
OTHERS = STUDY.assign(days=DAYS[::-1] + 1, age=AGE + 0.05, crp=np.roll(CRP, 1), il6=CRP * 1.1)
SCORE = {"tab": "Combine", "settings": {"combined": ["crp", "il6"], "base": ["sex"]}}
OF_SCORES = {
    "a cohort in other units": Case(
        {
            "factors": lambda user: user.type_in("Multiply crp by", "0.001"),
            "rescale": lambda user: user.check("Rank markers within this cohort"),
            "accept": lambda user: user.tick("Truly different here", "crp"),
        },
        cohort={"crp": 1000 * OTHERS["crp"]},
        **SCORE,
    ),
    "a cohort with another category": Case(
        {
            "labels": lambda user: user.choose("sex female counts as", "f"),
            "subgroup": lambda user: user.choose("Keep subjects by", "sex").press("Add condition"),
        },
        cohort={"sex": np.where(ROW % 4 == 1, "female", STUDY["sex"])},
        **SCORE,
    ),
    "a cohort that is followed in years": Case(
        {"unit": lambda user: user.choose("Unit", "years").use_cohort()},
        cohort={"days": None, "time": (OTHERS["days"] / 365.25).round(3)},
        **SCORE,
    ),
    "a score of logarithms, and a zero": Case(
        {"transform": lambda user: user.choose("Markers enter as", "normal")},
        {"crp": first_is(0, CRP)},
        tab="Combine",
        settings={"combined": ["crp", "il6"], "combined_transform": "log2"},
    ),
    "a term that repeats the outcome": Case(
        {"terms": lambda user: user.tick("Terms", "age")},
        {"copy": DAYS},
        covariate("copy"),
        "Regression",
        {"terms": ["age", "copy"]},
    ),
    "a period after the horizon": Case(
        {"periods": lambda user: user.type_in("Periods split at", "300")},
        tab="Regression",
        settings={"terms": ["crp"], "periods": {"status": [900]}, "horizon": 600},
    ),
    "a reference that the subgroup lacks": Case(
        {"reference": lambda user: user.choose("ward: reference", "b")},
        {"ward": np.array(["a", "b", "c"])[ROW % 3]},
        covariate("ward"),
        "Regression",
        {"terms": ["ward"], "term_reference": {"ward": "a"}, "subgroup": {"ward": ["b", "c"]}},
    ),
    "subgroups of a few subjects": Case(
        {"subgroups": lambda user: user.tick("Within classes of", "sex")},
        {"family": [f"f{row // 3}" for row in ROW]},
        covariate("family"),
        "Regression",
        {"terms": ["crp"], "factors": ["family"]},
    ),
}
CASES = OF_FILES | OF_ANALYSES | OF_SCORES
# The settings whose remedies only a call from Python can meet, and why.
NEVER_SHOWN = {
    "biomarker": "The Data tab guesses a transposed file's column of markers.",
    "correction": "Added value replaces max-T by itself.",
    "covariates": "Oakes offers forms only for the covariates that are ticked.",
    "direction": "The Data tab cannot negate a marker.",
    "follow_up": "A score is validated at the horizon that it was fitted to.",
    "header": "The Data tab names only columns that it has read.",
    "imputations": "A tab that cannot pool is given the observed values.",
    "names": "The form of a second cohort asks for each column that the model needs.",
    "per": "The Regression tab offers it only for a term that is a line.",
    "start": "The Data tab asks for the Start date before it makes the dataset.",
    "subject": "The Data tab asks for the role of Subject id before it joins.",
}


@pytest.mark.parametrize(
    ("name", "setting"), [(name, setting) for name, case in CASES.items() for setting in case.ways]
)
def test_doing_what_a_message_says_gives_a_result(explore, monkeypatch, name, setting):
    monkeypatch.setattr(panel_module, "render_figure", lambda step, report: (b"", 0))
    case, user = CASES[name], User(workbench := explore())
    for target, value in case.patches.items():
        monkeypatch.setattr(target, value)
    content = case.file or csv(pd.DataFrame({**STUDY, **case.columns}))
    user.upload(content, "study.xlsx" if content.startswith(b"PK") else "study.csv")
    case.roles(user)
    user.use_roles()
    if case.tab != "Data":
        assert workbench.data is not None, user.problems()[0]
        workbench.update(tab=case.tab, **case.settings)
    if case.cohort:
        user.validate_on(OTHERS.assign(**case.cohort).dropna(axis=1, how="all"))

    message, settings = user.problems()
    control = opened(workbench).remedies[setting]
    assert settings == case.ways.keys(), message
    assert f"under {control}" in message and not PYTHON.search(message), message
    if control.endswith("in the Data tab"):
        workbench.tab = "Data"
    elif control.endswith(DRAWERS) and setting != "cluster":
        user.open(control.rpartition(" in ")[2])
    case.ways[setting](user)
    if workbench.tab == "Data":
        user.use_roles()

    workbench.tab = case.tab
    assert user.problems()[0] == ""
    result = workbench.result if case.tab == "Data" else opened(workbench).result
    assert not cw.table(result).empty


def test_every_control_that_a_remedy_names_has_a_case():
    named = set()
    for path in Path(cw.__file__).parent.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "Remedy":
                named |= {x.value for x in call.args[1:2] if isinstance(x, ast.Constant)}
    controls = set(CONTROLS).union(*(tab.controls for tab in TABS.values()))
    followed = {setting for case in CASES.values() for setting in case.ways}
    assert (named & controls) - followed == NEVER_SHOWN.keys()
