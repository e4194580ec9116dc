"""Oakes's simulation and asymptotic variances, and the bias and coverage of every method.

python -m benchmarks.simulations.oakes [TABLE ...] [--runs N] prints the tables of the manual.
Coverage is of the slope's 95% interval, in percent.
"""

# ruff: noqa: E501

import argparse
from functools import partial

import numpy as np

from benchmarks.simulations import oakes_studies as studies
from benchmarks.simulations.oakes_studies import (
    Summary,
    measure,
    repeat,
    slope_and_error,
    summarise,
)
from concordwidgets.engine.oakes.sample import Recipe

COMPLETE, PAPER, TAIL_FREE = map(Recipe, ("complete_case", "kaplan_meier", "tail_free"))
NAN = float("nan")

# From a separate implementation with 4,000 runs: complete case, Kaplan-Meier, Kaplan-Meier with
# the least squares standard error (mean SE and coverage only), and the tail-free fit.
# fmt: off
LINEAR = {
    ("rate 0.5", 200): [(0, .137, .137, 93.9), (.034, .124, .113, 91.8), (.098, 87.0), (.002, .130, .133, 95.0)],
    ("rate 0.5", 1000): [(.001, .058, .059, 94.8), (.013, .053, .050, 93.0), (.044, 88.3), (.002, .054, .056, 95.2)],
    ("rate 1", 200): [(-.002, .211, .213, 93.7), (.087, .169, .145, 87.4), (.118, 78.4), (.002, .199, .205, 95.3)],
    ("rate 1", 1000): [(0, .092, .091, 94.3), (.038, .083, .068, 86.0), (.052, 73.8), (.003, .083, .084, 95.2)],
    ("rate 2", 200): [(.006, .397, .406, 93.6), (.246, .256, .203, 74.7), (.162, 61.7), (.017, .378, .388, 95.1)],
    ("rate 2", 1000): [(-.003, .166, .168, 94.8), (.127, .128, .096, 66.8), (.067, 46.3), (.005, .153, .156, 95.3)],
    ("uniform(0, 2)", 200): [(.003, .240, .243, 94.5), (.302, .151, .153, 50.3), (.128, 37.8), (.013, .230, .232, 95.0)],
    ("uniform(0, 2)", 1000): [(0, .106, .107, 94.7), (.287, .068, .067, 0.9), (.057, 0.5), (.004, .101, .101, 95.0)],
    ("rate 0.5, capped at 1.5", 200): [(-.008, .237, .242, 94.9), (.520, .182, .178, 15.9), (.147, 9.8), (-.005, .233, .236, 95.0)],
    ("rate 0.5, capped at 1.5", 1000): [(.002, .108, .107, 94.5), (.525, .079, .079, 0), (.066, 0), (.002, .104, .104, 94.7)],
    ("fixed at 1.2", 200): [(-.001, .253, .256, 94.5), (.808, .201, .201, 1.9), (.164, 1.1), (-.001, .253, .256, 94.5)],
    ("fixed at 1.2", 1000): [(0, .113, .113, 95.3), (.810, .089, .089, 0), (.073, 0), (0, .113, .113, 95.3)],
}
# The same with 2,000 runs at n = 1,000: complete case, Kaplan-Meier and the tail-free fit.
GENERALIZED = {
    ("binomial", "rate 0.5"): [(.011, .143, NAN, 95.5), (.007, .111, NAN, 95.8), (.010, .130, NAN, 95.8)],
    ("binomial", "uniform(0, 2)"): [(.018, .230, NAN, 94.9), (.185, .130, NAN, 69.8), (.019, .210, NAN, 94.5)],
    ("poisson", "rate 0.5"): [(0, .043, NAN, 94.6), (.010, .034, NAN, 92.9), (.001, .042, NAN, 94.8)],
    ("poisson", "uniform(0, 2)"): [(-.004, .093, NAN, 95.2), (.127, .048, NAN, 25.9), (-.003, .090, NAN, 95.9)],
}
# fmt: on


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


BESIDE_COMPLETE_CASE = ("SD", "Coverage", "Complete case's SD")


def coverage(summary: Summary, runs: int) -> str:
    failed = f" ({runs - summary.runs} failed)" if summary.runs < runs else ""
    return f"{summary.coverage:.1f}{failed}"


def beside(complete: Summary, other: Summary, runs: int) -> tuple[str, ...]:
    """A method's bias, and then the columns of BESIDE_COMPLETE_CASE."""
    return f"{other.bias:z.3f}", f"{other.sd:.3f}", coverage(other, runs), f"{complete.sd:.3f}"


def checked_row(setting: tuple, found: list[tuple[Summary, bool]], runs: int) -> None:
    """Of complete case, Kaplan-Meier with each of its standard errors, and the tail-free fit."""
    complete, *curves, free = (summary for summary, _ in found)
    covered = (coverage(each, runs) for each in curves)
    row(*setting, f"{curves[0].bias:z.3f}", *covered, *beside(complete, free, runs))
    if not all(agrees for _, agrees in found):
        print("THAT ROW DIFFERS FROM THE REFERENCE")


def paper_estimates(runs: int) -> dict[str, np.ndarray]:
    """Every slope of Oakes's paper, in each run of his model at n = 1,000."""
    methods = [
        COMPLETE,
        Recipe("known_moments", residual_mean=1, residual_variance=1),
        PAPER,
        Recipe("exponential_components", rate=1, second_moment=True),
        Recipe("exponential_components"),
        Recipe("likelihood", distribution="exponential"),
    ]
    names = ["complete", "known", "paper", "four", "estimated rate", "likelihood"]
    names += ["uncensored", "censored", "difference", "second moment", "printed difference"]
    rows = []
    for cells in repeat("paper", studies.paper, 1000, runs, methods):
        slopes = [slope_and_error(each)[0] for each in cells]
        extras, mean = cells[3].fit.extras, cells[3].fit.mean[0]
        # The paper divides the difference in mean response by 1, its expected value, and this
        # package by the difference in conditional means.
        censored = cells[0].fit.weight == 0
        printed = extras["component_slope"][2] * (mean[censored].mean() - mean[~censored].mean())
        rows.append([*slopes, *extras["component_slope"], printed])
    whole = repeat("paper", partial(studies.paper, censoring="none"), 1000, runs, [COMPLETE])
    all_seen = np.array([slope_and_error(cells[0])[0] for cells in whole])
    return {"all": all_seen, **dict(zip(names, np.transpose(rows), strict=True))}


PRINTED_TABLE = [
    ("(i) All the true values", "all", 1.022, 0.0343),
    ("(ii) Uncensored rows", "complete", 1.004, 0.0600),
    ("(iii) True weights", "known", 1.007, 0.0423),
    ("(iv) Kaplan-Meier weights", "paper", 1.020, 0.0516),
]
VARIANCES = [  # The printed value, and the right one.
    ("No censoring", "all", "1", 1),
    ("Uncensored rows", "uncensored", "27/8", 27 / 8),
    ("Censored rows", "censored", "27/2", 27 / 2),
    ("Mean difference, as printed", "printed difference", "15/2", 19 / 2),
    ("Mean difference, over that of the conditional means", "difference", "", 15 / 2),
    ("Those three combined", "known", "135/68", 135 / 68),
    ("The same, with the rate estimated", "estimated rate", "", 2.090),
    ("Second moment", "second moment", "", 45 / 4),
    ("All four combined", "four", "", 1.8535),
    ("Exponential likelihood", "likelihood", "", 1.93),
]


def paper(runs: int = 10_000) -> None:
    slopes = paper_estimates(runs)
    header("Slope from", "Printed mean", "Printed SD", "Our mean", "Our SD", "Gap")
    for label, name, mean, sd in PRINTED_TABLE:
        ours = slopes[name]
        gap = (mean - ours.mean()) / (sd / 10)
        row(
            label,
            f"{mean:.3f}",
            f"{sd:.4f}",
            f"{ours.mean():.3f}",
            f"{ours.std():.4f}",
            f"{gap:+.1f}",
        )
    header("Estimate", "Printed", "Theory", "Simulated")
    for label, name, printed, theory in VARIANCES:
        row(label, printed, f"{theory:.3f}", f"{1000 * slopes[name].var():.3f}")
    gain = slopes["complete"].var() / slopes["known"].var()
    row(
        "Information of the three combined, over that of uncensored rows",
        1.7,
        "1.700",
        f"{gain:.3f}",
    )


def linear_row(censoring: str, n: int, runs: int) -> list[tuple[Summary, bool]]:
    study = partial(studies.paper, censoring=censoring)
    estimates = []
    for cells in repeat(censoring, study, n, runs, [COMPLETE, PAPER, TAIL_FREE]):
        complete, jackknife, free = map(slope_and_error, cells)
        naive = jackknife[0], cells[1].fit.extras["naive_se"] if cells[1].fit else NAN, np.inf
        estimates.append([complete, jackknife, naive, free])
    references = list(LINEAR[censoring, n])
    references[2] = references[1][:2] + references[2]
    summaries = [summarise(each, 1) for each in np.swapaxes(estimates, 0, 1)]
    return [(s, s.agrees_with(r, 4000)) for s, r in zip(summaries, references, strict=True)]


def linear(runs: int = 10_000) -> None:
    curve = "Kaplan-Meier bias", "Coverage", "Naive coverage"
    header("Censoring", "n", *curve, "Tail-free bias", *BESIDE_COMPLETE_CASE)
    for setting in LINEAR:
        checked_row(setting, linear_row(*setting, runs), runs)


def generalized_row(family: str, censoring: str, runs: int) -> list[tuple[Summary, bool]]:
    slope = 1.0 if family == "binomial" else 0.3
    study = partial(studies.paper, censoring=censoring, family=family, slope=slope)
    methods = [Recipe(method, family) for method in ("complete_case", "kaplan_meier", "tail_free")]
    summaries = measure(family + censoring, study, 1000, runs, methods, slope)
    references = GENERALIZED[family, censoring]
    return [(s, s.agrees_with(r, 2000)) for s, r in zip(summaries, references, strict=True)]


def generalized(runs: int = 10_000) -> None:
    curve = "Kaplan-Meier bias", "Coverage"
    header("Family", "Censoring", *curve, "Tail-free bias", *BESIDE_COMPLETE_CASE)
    for setting in GENERALIZED:
        checked_row(setting, generalized_row(*setting, runs), runs)


def _glm(study, family: str, slope: float, **options) -> tuple:
    return partial(study, family=family, slope=slope, **options), family, slope


# By its name: the number of subjects, the study, and its family and slope unless linear and 1.
SETTINGS = {
    "Oakes's model": (1000, studies.paper),
    "Oakes's model, small": (40, studies.paper),
    "Oakes's model, slope 0": (200, *_glm(studies.paper, "gaussian", 0)),
    "Censoring at rate 2": (200, partial(studies.paper, censoring="rate 2")),
    "Censoring uniform(0, 2)": (200, partial(studies.paper, censoring="uniform(0, 2)")),
    "Log-normal predictor, log SD 1.5": (500, studies.heavy_tail),
    "Copula 0.25 with censoring": (1000, partial(studies.informative, copula=0.25)),
    "Copula -0.5 with censoring": (1000, partial(studies.informative, copula=-0.5)),
    "Copula 0.5 with censoring": (5000, studies.informative),
    "Half-yearly visits; t errors": (300, studies.visits),
    "Five limits; skewed, unequal errors": (500, studies.laboratories),
    "Three limits, adjusted for sex": (500, partial(studies.limits, by_sex=True)),
    "Three sites that differ in everything": (400, studies.sites),
    "Twenty strata and a covariate": (200, studies.small_strata),
    "4% carriers, log-normal response": (400, studies.carriers, "gaussian", 0),
    "Logistic": (500, *_glm(studies.paper, "binomial", 1)),
    "Logistic, three limits": (500, *_glm(studies.limits, "binomial", 1)),
    "Logistic, copula 0.5": (1000, *_glm(studies.informative, "binomial", 1)),
    "Poisson": (500, *_glm(studies.paper, "poisson", 0.3)),
    "Poisson, three limits": (500, *_glm(studies.limits, "poisson", 0.5)),
    "Poisson, copula 0.5": (1000, *_glm(studies.informative, "poisson", 0.3)),
}


def default_row(label: str, runs: int) -> list[Summary]:
    n, study, *model = SETTINGS[label]
    return studies.against_complete_case(label, study, n, runs, *model)


def default(runs: int = 4000) -> None:
    header(
        "Study", "n", "Complete case's coverage", "Default's coverage", "SD over complete case's"
    )
    for label, (n, *_) in SETTINGS.items():
        complete, guarded = default_row(label, runs)
        failed = f" ({runs - guarded.runs} failed)" if guarded.runs < runs else ""
        coverages = (f"{each.coverage:.1f}" for each in (complete, guarded))
        row(label + failed, n, *coverages, f"{guarded.sd / complete.sd:.3f}")


DESIGNS = [
    *(("survey", "gaussian", method) for method in ("complete_case", "guarded", "likelihood")),
    *(
        ("survey", f, method)
        for f in ("binomial", "poisson")
        for method in ("complete_case", "guarded")
    ),
    *((design, "gaussian", "guarded") for design in ("cluster", "weights")),
]


def design_row(design: str, family: str, method: str, slope: float, runs: int) -> Summary:
    """About 1,100 subjects are sampled from 4,000."""
    modelled = method == "likelihood"
    study = partial(studies.surveyed, family=family, slope=slope, one_limit=modelled, design=design)
    recipe = Recipe(method, family, distribution="normal" if modelled else None, per_subject=False)
    return measure(f"{design} {family} {slope}", study, 4000, runs, [recipe], slope)[0]


def designs(runs: int = 2000) -> None:
    header("Design", "Family", "Method", "Rejects a true slope of 0", "Covers a slope of 0.5")
    for setting in DESIGNS:
        null, sloped = (design_row(*setting, slope, runs) for slope in (0.0, 0.5))
        failed = f" ({lost} failed)" if (lost := 2 * runs - null.runs - sloped.runs) else ""
        row(*setting, f"{100 - null.coverage:.1f}", f"{sloped.coverage:.1f}{failed}")


def parametric(runs: int = 1000) -> None:
    header("Model", "Censoring", "Bias", *BESIDE_COMPLETE_CASE)
    for name in ("exponential", "weibull", "lognormal", "gamma", "normal"):
        for side, censoring in (1, "uniform(0, 3)"), (-1, "below 0.6"):
            study = partial(studies.parametric, distribution=name, side=side)
            methods = [COMPLETE, Recipe("likelihood", distribution=name)]
            summaries = measure(name + censoring, study, 200, runs, methods)
            row(name, censoring, *beside(*summaries, runs))
    for label, options in [
        ("known moments", Recipe("known_moments", residual_mean=1, residual_variance=1)),
        ("three components", Recipe("exponential_components")),
        ("four components", Recipe("exponential_components", second_moment=True)),
    ]:
        summaries = measure(label, studies.paper, 200, runs, [COMPLETE, options])
        row(label, "rate 0.5", *beside(*summaries, runs))


RESAMPLED = {  # Each method's study, and its number of subjects.
    "cox": (studies.with_covariate, 200),
    "kernel": (studies.two_predictors, 400),
    "dabrowska": (studies.two_predictors, 400),
}
FOLLOW_UP = ("rate 0.5", "uniform(0, 2)")


def bootstrap(runs: int = 1000) -> None:
    header("Method", "Censoring", "n", "Bias", *BESIDE_COMPLETE_CASE)
    for method, (study, n) in RESAMPLED.items():
        for censoring in FOLLOW_UP:
            setting = partial(study, censoring=censoring)
            summaries = measure(censoring, setting, n, runs, [COMPLETE, Recipe(method)])
            row(method, censoring, n, *beside(*summaries, runs))


def error_ratios(method: str, runs: int) -> np.ndarray:
    """In each run, the slope's standard error by its influences, over the bootstrap's."""
    fits = (cell.fit for (cell,) in repeat(method, *RESAMPLED[method], runs, [Recipe(method)]))
    return np.array([np.linalg.norm(x.influence.on(1)) / x.covariance[1, 1] ** 0.5 for x in fits])


def influences(runs: int = 100) -> None:
    header("Method", "n", "Slope's standard error by influences, over the bootstrap's", "Its SD")
    for method, (_, n) in RESAMPLED.items():
        ratios = error_ratios(method, runs)
        row(method, n, f"{ratios.mean():.2f}", f"{ratios.std(ddof=1):.2f}")


def bootstrap_design_row(
    method: str, design: str, n: int, censoring: str, runs: int
) -> list[Summary]:
    """Complete case and the method, in the 28% of n subjects who are sampled."""
    study = partial(studies.surveyed_times, two=method != "cox", censoring=censoring, design=design)
    return measure(design + censoring, study, n, runs, [COMPLETE, Recipe(method)])


def bootstrap_designs(runs: int = 500) -> None:
    header("Method", "Design", "n", "Censoring", "Bias", *BESIDE_COMPLETE_CASE)
    for method, design, n in [
        *(("cox", design, 4000) for design in ("survey", "cluster", "weights")),
        ("cox", "survey", 16_000),
        ("kernel", "survey", 4000),
        ("kernel", "survey", 16_000),
        ("dabrowska", "survey", 4000),
    ]:
        for censoring in FOLLOW_UP:
            summaries = bootstrap_design_row(method, design, n, censoring, runs)
            row(method, design, f"{round(0.28 * n, -2):.0f}", censoring, *beside(*summaries, runs))


TABLES = {t.__name__: t for t in (default, designs, paper, linear, generalized, parametric)}
TABLES |= {t.__name__: t for t in (bootstrap, influences, bootstrap_designs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--runs", type=int, help="by default, as many as the manual gives")
    arguments = parser.parse_args()
    if strange := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {strange.pop()!r}")
    for name in arguments.tables or TABLES:
        TABLES[name](*[arguments.runs] if arguments.runs else [])


if __name__ == "__main__":
    main()
