"""Small versions of the simulations in benchmarks/simulations, with bounds on both sides."""

import numpy as np
import pytest

import concordwidgets as cw
from benchmarks.simulations import added_value, combine
from benchmarks.simulations import awkward_nulls as nulls
from benchmarks.simulations.cohorts import KINDS, cohort, outcome


@pytest.mark.parametrize("kind", KINDS)
def test_useless_markers_are_rejected_about_as_often_as_the_level(kind):
    p = added_value.null_p(np.random.default_rng(0), kind, 300, cohorts=20, each=30)
    assert 0.028 < np.mean(p < 0.05) < 0.065


def test_the_interval_covers_the_gain_without_being_idle():
    rng = np.random.default_rng(0)
    true, covered, _, bias = added_value.coverage(rng, "time", 400, 0.8, 80, each=3, huge=60_000)
    assert 0.03 < true < 0.07 and 0.91 < covered < 0.998 and abs(bias) < 0.005


def test_the_best_of_many_useless_markers_gain_nothing_and_useful_ones_do():
    rng = np.random.default_rng(0)
    quick = {"others": 3000, "repeats": 2}
    low, gain, _, true = combine.limits_and_truth(rng, combine.USELESS, 12, **quick).T
    assert np.sum(low > true) <= 2 and -0.02 < gain[0].mean() < 0.005
    _, gain, _, true = combine.limits_and_truth(rng, combine.WEAK, 12, competes=True, **quick).T
    bias = (gain - true).mean(axis=1)  # in C, the Brier score and net benefit
    assert true[0].mean() > 0.015 and (bias > -0.025).all() and (bias < [0.015, 0.005, 0.01]).all()


@pytest.mark.parametrize("design", [{"clusters": 60}, {"weighted": True}])
def test_the_robust_check_of_proportional_hazards_holds_its_level(design):
    rng = np.random.default_rng(0)
    p = added_value.null_p(rng, "time", 400, 20, each=15, test="proportional_p", **design)
    assert 0.025 < np.mean(p < 0.05) < 0.075


@pytest.mark.parametrize("kind", ["time", "score"])
def test_a_marker_that_one_subject_in_a_hundred_has_is_no_discovery_in_a_survey(kind):
    rng, p = np.random.default_rng(0), []
    for _ in range(8):
        known, linear, _ = added_value.subjects(rng, 600, 30)
        data = cohort(
            1.0 * (rng.random((600, 60)) < 0.01), *outcome(rng, kind, linear), kind, **known
        )
        p.append(cw.added_value(added_value.as_survey(rng, data), added_value.BASE).p.values)
    assert np.mean(np.less(p, 0.05)) < 0.06 and 0.3 < np.mean(np.less(p, 0.5)) < 0.6


@pytest.mark.parametrize(
    ("analysis", "kind"),
    [
        (nulls.by_added_value, "time"),
        (nulls.by_added_value, "score"),
        (nulls.by_adjusted_c, "time"),
    ],
)
def test_echoes_of_an_awkward_base_are_found_about_as_often_as_the_level(analysis, kind):
    awkward = ("logarithm", "its value", "steps", "under a limit", "Competing", "PBC", "GBSG")
    settings = [x for name, x in nulls.SETTINGS.items() if any(word in name for word in awkward)]
    sizes = [nulls.false_findings(setting, analysis, kind, cohorts=6) for setting in settings]
    assert len(sizes) == len(awkward) and 2.5 < np.nanmean(sizes) < 6.5 and np.nanmax(sizes) < 10


def test_the_same_echoes_do_fool_a_straight_line():
    def by_a_line(study):
        return cw.added_value(study.data, study.base, linear=study.base).p.values < 0.05

    setting = next(iter(nulls.SETTINGS.values()))
    assert nulls.false_findings(setting, by_a_line, "time", cohorts=1) > 50


def test_a_curved_effect_on_two_parts_of_its_range_is_no_interaction():
    p = added_value.null_interactions(np.random.default_rng(0), "time", 400, cohorts=150)
    assert 0.02 < np.mean(p < 0.05) < 0.08
