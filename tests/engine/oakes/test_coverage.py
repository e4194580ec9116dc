"""Short runs of the simulations, within Monte Carlo error of the long ones."""

import numpy as np
import pytest

from benchmarks.simulations import oakes as tables


@pytest.mark.parametrize("setting", [("rate 0.5", 200), ("uniform(0, 2)", 1000), ("rate 2", 200)])
def test_linear(setting):
    for summary, agrees in tables.linear_row(*setting, runs=1000):
        assert agrees and summary.runs == 1000, summary


@pytest.mark.parametrize("setting", [("binomial", "uniform(0, 2)"), ("poisson", "rate 0.5")])
def test_generalized(setting):
    for summary, agrees in tables.generalized_row(*setting, runs=300):
        assert agrees and summary.runs == 300, summary


@pytest.mark.parametrize(
    ("label", "least_ratio", "most_ratio"),
    [
        ("Oakes's model, slope 0", 0.92, 0.995),  # It must gain where it can.
        ("Log-normal predictor, log SD 1.5", 0.97, 1.03),  # The tail-free fit has 1.47.
        ("Copula -0.5 with censoring", 0.97, 1.03),  # The tail-free fit covers 77%.
        ("Three limits, adjusted for sex", 0.94, 1.01),
        ("Logistic, three limits", 0.92, 1.01),
        ("Poisson, three limits", 0.92, 1.01),
    ],
)
def test_the_default_covers_as_complete_case_does(label, least_ratio, most_ratio):
    complete, default = tables.default_row(label, 400)
    assert default.runs == 400 and 91.5 < default.coverage < 98
    assert abs(default.coverage - complete.coverage) < 2.5
    assert least_ratio < default.sd / complete.sd < most_ratio


@pytest.mark.parametrize(
    ("method", "runs"), [("complete_case", 400), ("guarded", 400), ("likelihood", 100)]
)
def test_a_survey_keeps_its_level(method, runs):
    """The bounds are three Monte Carlo errors."""
    found = tables.design_row("survey", "gaussian", method, 0.5, runs)
    assert found.runs == runs and abs(found.coverage - 94.5) < 3 * np.sqrt(94.5 * 5.5 / runs)
    assert abs(found.mean_se / found.sd - 1) < 0.03 + 3 / np.sqrt(2 * runs)


@pytest.mark.parametrize("design", ["survey", "weights"])
def test_cox_keeps_its_level_under_a_design(design):
    _, found = tables.bootstrap_design_row("cox", design, 4000, "rate 0.5", 250)
    assert found.runs == 250 and abs(found.coverage - 94.5) < 3 * np.sqrt(94.5 * 5.5 / 250)
    assert abs(found.mean_se / found.sd - 1) < 0.03 + 3 / np.sqrt(2 * 250)


@pytest.mark.parametrize(
    ("method", "mean", "sd"),
    [("cox", 1.03, 0.13), ("kernel", 1.13, 0.13), ("dabrowska", 1.24, 0.27)],
)
def test_influences_give_about_the_errors_of_the_bootstrap(method, mean, sd):
    runs = 12 if method == "cox" else 4
    assert abs(tables.error_ratios(method, runs).mean() - mean) < 3 * sd / np.sqrt(runs)


def test_oakes_table_and_variances():
    runs = 300
    slopes = tables.paper_estimates(runs)
    error = np.sqrt(1 / runs + 1 / 100)
    for _, name, mean, sd in tables.PRINTED_TABLE:
        assert slopes[name].std() == pytest.approx(sd, rel=3.5 * error / np.sqrt(2))
        expected = 1 if name == "all" else mean  # Least squares is unbiased; 1.022 is a misprint.
        assert slopes[name].mean() == pytest.approx(expected, abs=4 * error * sd)
    for _, name, _, theory in tables.VARIANCES:
        assert 1000 * slopes[name].var() == pytest.approx(theory, rel=3.5 * np.sqrt(2 / runs))


def test_every_table_prints(capsys):
    for name in ("paper", "default", "designs", "parametric", "bootstrap"):
        tables.TABLES[name](2)
    printed = capsys.readouterr().out
    assert printed.count("\n|") == 76 and "nan" not in printed and "failed" not in printed
