"""One entry is enough for a new estimand, as docs/contributing.md says."""

import re
import subprocess
import sys

# The menus are built on import, so the entry is made in a process of its own.
NEW_ESTIMAND = """
from dataclasses import replace
from concordwidgets.engine.concordance.estimands import ESTIMANDS

names = dict(name="Q", label="Q-index", weighted="weighted Q", in_full="the index Q")
ESTIMANDS["q"] = replace(ESTIMANDS["c"], **names, help="is new")

import concordwidgets as cw
from concordwidgets.widgets.model.options import FORM

data = cw.examples.pbc().isel(biomarker=[0, 1, 2])
assert FORM["measure"].values["q"] == "Q-index" and '"q" is new' in cw.rank.__doc__
for result in (cw.compare(data, measure="q"), cw.added_value(data, base=["age"], measure="q")):
    print(cw.table(result, journal=True).to_string())
    print(cw.sentence(result, outcome="death"))
    print(cw.methods(result))
"""


def test_a_new_estimand_gets_its_option_control_and_words_from_one_entry():
    command = [sys.executable, "-X", "utf8", "-c", NEW_ESTIMAND]
    words = subprocess.check_output(command, encoding="utf8")
    assert "measured by the index Q, with pairs" in words
    assert "has the highest Q" in words and "gain in Q" in words
    assert not re.search(r"\bC\b(?!-statistics)|\bAUC\b", words)
