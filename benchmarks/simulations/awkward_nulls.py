"""How often each model's default finds a useless marker, where the base or the outcome is awkward.

    python -m benchmarks.simulations.awkward_nulls [markers for each cell]
    python -m benchmarks.simulations.awkward_nulls survey

A useless marker is a function of the base plus noise of its own, so it says nothing more of the
outcome. Each cohort holds many, and each is one run. In the real cohorts only the markers are
simulated.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import special, stats

import concordwidgets as cw
from benchmarks.simulations.added_value import as_survey, subjects
from benchmarks.simulations.cohorts import cohort, outcome
from benchmarks.simulations.studies import print_table

SUBJECTS = 1_000
MARKERS = 40  # in one cohort
COMBINED = 10  # of them in one score


class Study(NamedTuple):
    data: xr.Dataset
    base: list[str]
    horizon: object = "auto"


def normal_score(x):
    return special.ndtri((stats.rankdata(x) - 0.5) / len(x))


def echoes(rng, *signals, correlation=0.8):
    """Markers that each follow one of the signals, in turn."""
    signals = np.column_stack([stats.zscore(each) for each in signals])
    followed = signals[:, np.arange(MARKERS) % signals.shape[1]]
    return correlation * followed + (1 - correlation**2) ** 0.5 * rng.normal(size=followed.shape)


def one_base(shape, risk, rng, kind, correlation=0.8):
    """The base is `shape` of a normal z, and the risk is `risk` of that base."""
    known = shape(rng.normal(size=SUBJECTS))
    markers = echoes(rng, normal_score(known), correlation=correlation)
    return Study(cohort(markers, *outcome(rng, kind, risk(known)), kind, known=known), ["known"])


def log_normal(z):
    return np.exp(1.2 * z)


def limited_base(rng, kind):
    """The base is a marker with 30% under its limit, and risk follows what was reported."""
    z = rng.normal(size=SUBJECTS)
    is_under = z < special.ndtri(0.3)
    reported = np.where(is_under, special.ndtri(0.3), z)
    signal = np.where(is_under, z[is_under].mean(), z)
    markers = np.column_stack([echoes(rng, signal), log_normal(reported)])
    side = np.zeros(markers.shape)
    side[is_under, -1] = -1
    return Study(cohort(markers, *outcome(rng, kind, 0.8 * signal), kind, side), [f"m{MARKERS}"])


def formulas(rng, kind, noise):
    """Markers like eGFR: a formula of creatinine, age and sex, with this much error."""
    age, male = rng.uniform(40, 90, SUBJECTS), 1.0 * (rng.random(SUBJECTS) < 0.5)
    creatinine = np.exp(0.25 * rng.standard_t(5, SUBJECTS) + 0.2 * male)
    powers = rng.uniform([-1.5, -0.5, 0.1], [-0.8, -0.1, 0.4], (MARKERS, 3))
    formula = np.column_stack([np.log(creatinine), np.log(age), male]) @ powers.T
    markers = np.exp(formula + noise * rng.normal(size=formula.shape))
    y = outcome(rng, kind, 0.05 * (age - 65) + 0.3 * male + 1.5 * np.log(creatinine))
    data = cohort(markers, *y, kind, age=age, male=male, creatinine=creatinine)
    return Study(data, ["age", "male", "creatinine"])


def crowded(rng, kind):
    """Six skewed numbers, which take 18 coefficients, and 150 subjects."""
    z = rng.normal(size=(6, 150))
    known = {f"z{k}": np.exp(each) for k, each in enumerate(z)}
    return Study(
        cohort(echoes(rng, *z), *outcome(rng, kind, 0.3 * z.sum(0)), kind, **known), [*known]
    )


def rare_markers(rng, kind):
    """One subject in 25 carries each marker, and a score is log-normal."""
    age = rng.normal(size=300)
    y, event = outcome(rng, kind, 0.5 * age)
    y = np.exp(stats.zscore(y)) if kind == "score" else y
    return Study(
        cohort(1.0 * (rng.random((300, MARKERS)) < 0.04), y, event, kind, age=age), ["age"]
    )


def late_effect(rng, kind):
    """The markers matter only after the horizon, at which the base's effect reverses too."""
    if kind != "time":
        return None
    known, hidden = rng.normal(size=(2, SUBJECTS))
    time = rng.exponential(np.exp(-0.8 * known))
    time = np.where(time < 0.5, time, 0.5 + rng.exponential(np.exp(0.5 * known - hidden)))
    markers = echoes(rng, known)
    markers += 0.2 * hidden[:, None]
    end = rng.uniform(0, 4, SUBJECTS)
    return Study(
        cohort(markers, np.minimum(time, end), time < end, kind, known=known), ["known"], 0.5
    )


def competing_events(rng, kind):
    """Age mostly raises the competing deaths, and another number the event."""
    if kind != "time":
        return None
    age, other = rng.normal(size=(2, SUBJECTS))
    times = rng.exponential(np.exp([1 - 0.6 * other - 0.2 * age, -age]))
    end = rng.uniform(0, 4, SUBJECTS)
    status = np.where(times.min(axis=0) < end, 1 + times.argmin(axis=0), 0)
    time = np.minimum(times.min(axis=0), end)
    return Study(
        cohort(echoes(rng, age, other), time, status, kind, age=age, other=other), ["age", "other"]
    )


@cache
def real_cohort(name, event, numbers):
    data = getattr(cw.examples, name)().sel(outcome=event)
    known = {
        x: (data[x] if x in data.coords else data.marker.sel(biomarker=x)).values for x in numbers
    }
    rows = np.isfinite([data.response.values, *known.values()]).all(axis=0)
    return data.response.values[rows], data.event.values[rows], {x: known[x][rows] for x in known}


def real(name, event, numbers, score, rng, kind):
    """A real outcome and base. Where a score is needed, it is the real marker `score`."""
    y, status, known = real_cohort(name, event, (*numbers, score))
    known = dict(known)
    response = known.pop(score)
    if kind == "score":
        y, status = response, np.ones(len(y))
    markers = echoes(rng, *map(normal_score, known.values()))
    return Study(cohort(markers, y, status, kind, **known), [*known])


SETTINGS: dict[str, Callable] = {
    "Log-normal base; risk follows its logarithm": partial(
        one_base, log_normal, lambda x: 0.7 * np.log(x)
    ),
    "Risk follows its value": partial(one_base, log_normal, lambda x: 0.2 * np.minimum(x, 40)),
    "Risk steps at its 70th percentile": partial(one_base, log_normal, lambda x: 1.0 * (x > 1.88)),
    "Bounded base, piled at both ends": partial(
        one_base, lambda z: special.expit(3 * z), lambda x: 2 * x - 1
    ),
    "A count that is mostly zero": partial(
        one_base, lambda z: np.floor(np.exp(1.3 * z - 0.4)), np.log1p
    ),
    "Base 30% under a limit": limited_base,
    "Near copies (r = 0.97)": partial(
        one_base, log_normal, lambda x: 0.7 * np.log(x), correlation=0.97
    ),
    "Exact copies, on another scale": partial(
        one_base, log_normal, lambda x: 0.7 * np.log(x), correlation=1.0
    ),
    "Exact formulas of the base": partial(formulas, noise=0.0),
    "Formulas with 15% error": partial(formulas, noise=0.15),
    "150 subjects, six skewed numbers": crowded,
    "4% carriers; skewed score": rare_markers,
    "Effects change after the horizon": late_effect,
    "Competing events": competing_events,
    "PBC: age, bilirubin": partial(real, "pbc", "death", ("age", "bili"), "albumin"),
    "GBSG: age, nodes, pgr": partial(
        real, "gbsg", "recurrence or death", ("age", "nodes", "pgr"), "er"
    ),
    "Rotterdam: age, nodes, pgr": partial(
        real, "rotterdam", "death", ("age", "nodes", "pgr"), "er"
    ),
    "flchain: age, creatinine": partial(real, "flchain", "death", ("age", "creatinine"), "kappa"),
    "MGUS, death competing: age, creatinine": partial(
        real, "mgus2", "progression before death", ("age", "creat"), "hgb"
    ),
}


def useless(result):
    return result.isel(biomarker=slice(MARKERS))


def by_added_value(study):
    """A marker that was set aside as a copy of the base counts as not found."""
    result = cw.added_value(study.data, study.base, horizon=study.horizon, progress=False)
    return useless(result).p.values.ravel() < 0.05


def by_adjusted_c(study):
    result = cw.concordance(study.data, adjust=study.base, horizon=study.horizon, progress=False)
    return useless(result).c_p.values.ravel() < 0.05


def by_oakes(study, **options):
    names = useless(study.data).biomarker.values.tolist()
    result = cw.oakes(study.data, names, "y", study.base, progress=False, **options)
    return result.p.values.ravel() < 0.05


def by_combine(study):
    """The lower limit of a gain is above zero."""
    names = [f"m{k}" for k in range(COMBINED)]
    model = cw.combine(study.data, names, study.base, horizon=study.horizon, progress=False)
    return model.gain_low.values > 0


# Each analysis, with the kind of outcome that it is given, and the share of the runs.
ANALYSES = {
    "Added value, time": (by_added_value, "time", 1),
    "Added value, score": (by_added_value, "score", 1),
    "`adjust=`": (by_adjusted_c, "time", 1),
    "`oakes`": (by_oakes, "score", 0.5),
    "`oakes`, `linear=True`": (partial(by_oakes, linear=True), "score", 0.5),
    "`combine`": (by_combine, "time", 0.25),
}


def false_findings(setting, analysis, kind, cohorts):
    """The percent of useless markers, or of scores, that are found; NaN if that does not apply."""
    rng, found = np.random.default_rng(0), []
    for _ in range(cohorts):
        if (study := setting(rng, kind)) is None:
            return np.nan
        found.append(analysis(study))
    return 100 * np.mean(found)


def survey_df(cohorts=100):
    """The size under a survey, with the design's own df and with those that the base leaves."""
    rng, rows = np.random.default_rng(0), []
    for kind in ("time", "yes/no", "score"):
        for units, numbers in [(16, 2), (30, 1), (30, 4), (60, 4)]:
            found = []
            for _ in range(cohorts):
                _, linear, noise = (drawn := subjects(rng, 900, units))
                known = drawn[0] | {f"z{k}": noise() for k in range(numbers - 1)}
                markers = 0.7 * known["age"][:, None] + 0.7 * noise(MARKERS)
                data = cohort(markers, *outcome(rng, kind, linear + 0.5 * noise()), kind, **known)
                base = [name for name in known if name != "site"]
                result = cw.added_value(as_survey(rng, data), base, progress=False)
                t = np.abs(result.coefficient / result.coefficient_se)
                found.append([2 * stats.t.sf(t, units // 2) < 0.05, result.p.values < 0.05])
            sizes = 100 * np.mean(found, axis=(0, 2, 3))
            rows.append([kind, units // 2, numbers, *(f"{size:.1f}" for size in sizes)])
    print_table(["Outcome", "Design's df", "Splines", "With those df", "Less the base's"], rows)


def main(runs: int = 4_000) -> None:
    def row(name, setting):
        sizes = [
            false_findings(setting, analysis, kind, round(share * runs / MARKERS))
            for analysis, kind, share in ANALYSES.values()
        ]
        return [name, *("" if np.isnan(size) else f"{size:.1f}" for size in sizes)]

    print_table(["Setting", *ANALYSES], (row(*each) for each in SETTINGS.items()))


if __name__ == "__main__":
    survey_df() if sys.argv[1:] == ["survey"] else main(*map(int, sys.argv[1:]))
