import re

import pytest

import concordwidgets as cw


@pytest.fixture(scope="module")
def data(study):
    return study(["a", "b", "c"])


@pytest.mark.parametrize(
    ("options", "said", "no_longer_said"),
    [
        ({"method": "harrell"}, "Harrell et al. 1982", "Uno"),
        ({"ties": "strict"}, "as discordant", "one half"),
        ({"direction": 1}, "was declared", "at least 0.5"),
        ({"direction": {"a": 1, "b": {"death": 1}}}, "for a and b (on some outcomes)", None),
        ({"horizon": 2.5}, "counted up to time 2.5", "fixed rule"),
        ({"horizon": {"death": 2}}, "counted up to time 2.", "fixed rule"),
        ({"horizon": [1, 2, None]}, "1, 2 and the end of follow-up", "all 6 tests"),
        ({"variance": "asymptotic"}, "normal distribution", "jackknife"),
        ({"variance": "fixed_weights"}, "taken as known", "including that on"),
        ({"level": 0.975}, "97.5%", "95% conf"),
        ({"missing": "complete"}, "every marker", "can differ"),
        ({"missing": "available"}, "completely at random", "can differ"),
        ({"correction": "bh"}, "Benjamini and Hochberg 1995", "Holm"),
        ({"correction": "maxt", "seed": 7}, "seed 7", "Holm"),
        ({"correction": None}, "not corrected for multiplicity", "Holm"),
        ({"by": "arm"}, "each group of arm", "all 6 tests"),
        ({"weights": "weight"}, "sampling weights in weight", None),
        ({"cluster": "site"}, "15 clusters defined by site", "from the effective number of events"),
        ({"strata": "arm"}, "within strata of arm", None),
        ({"censoring_by": "arm"}, "Gerds et al. 2013", None),
    ],
)
def test_each_option_changes_the_paragraph(data, options, said, no_longer_said):
    default, text = (cw.methods(cw.compare(data, **chosen)) for chosen in ({}, options))
    assert said in text
    assert said not in default
    if no_longer_said:
        assert no_longer_said in default
        assert no_longer_said not in text


def test_it_speaks_of_the_outcomes_that_are_there(data, compared):
    result = cw.concordance(data)
    assert "Wolbers" in cw.methods(result)
    assert not re.search("censor|horizon|Wolbers", cw.methods(result.sel(outcome="score")))
    assert "For death, every other status counted as censored" in cw.methods(compared)
    assert "Wolbers" not in cw.methods(compared)


@pytest.mark.parametrize(
    ("analysis", "options"),
    [
        ("compare", {"correction": "maxt", "censoring_by": "arm"}),
        ("compare", {"correction": "bh", "method": "harrell"}),
        ("rank", {}),
        ("contrast", {}),
        ("covariance", {}),
        ("diagnostics", {}),
        ("oakes", {}),
    ],
)
def test_citations_and_references_match(data, analysis, options):
    text, references = cw.methods(getattr(cw, analysis)(data, **options)).split("\n\n")
    cited = re.findall(r"(?:\(|; )([A-Z]\w+)[\w .]* (\d{4})", text)
    assert set(cited) == set(re.findall(r"^(\w+).*?\((\d{4})\)", references, re.MULTILINE))


@pytest.mark.parametrize("horizon", [float("inf"), {"death": None}, None])
def test_a_horizon_that_limits_nothing_is_none(pbc, horizon):
    assert "No horizon was set" in cw.methods(cw.concordance(pbc, horizon=horizon))


def test_the_horizon_of_a_numbered_outcome_is_stated(pbc):
    result = cw.concordance(pbc.assign_coords(outcome=[1, 2]), horizon={1: 1000})
    assert "Events counted up to 1,000 days." in cw.methods(result)


def test_strict_ties_do_not_promise_a_c_of_one_half(pbc):
    assert "0.5 when half of the ties were" in cw.methods(cw.concordance(pbc, ties="strict"))
