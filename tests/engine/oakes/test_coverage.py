"""Short runs of the simulations, within Monte Carlo error of the long ones."""

import numpy as np
import pytest

from benchmarks.simulations import oakes as tables
from benchmarks.simulations import oakes_studies as studies
from concordwidgets.engine.oakes.sample import Recipe


@pytest.mark.parametrize("setting", [("rate 0.5", 200), ("uniform(0, 2)", 1000), ("rate 2", 200)])
def test_linear(setting):
    for summary, agrees in tables.linear_row(*setting, runs=1000):
        assert agrees and summary.runs == 1000, summary


@pytest.mark.parametrize("setting", [("binomial", "uniform(0, 2)"), ("poisson", "rate 0.5")])
def test_generalized(setting):
    for summary, agrees in tables.generalized_row(*setting, runs=300):
        assert agrees and summary.runs == 300, summary


@pytest.mark.parametrize("study", [studies.visits, studies.laboratories, studies.sites])
def test_default_covers(study):
    (summary,) = studies.measure(study.__name__, study, 400, 600, [Recipe()])
    assert abs(summary.coverage - 95) < 3.6 and abs(summary.bias) < 0.17 * summary.sd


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
    for name in ("paper", "further", "parametric", "bootstrap"):
        tables.TABLES[name](2)
    printed = capsys.readouterr().out
    assert printed.count("\n|") == 55 and "nan" not in printed and "failed" not in printed
