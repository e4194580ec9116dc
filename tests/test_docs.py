"""Every Python sample in the README and the manual runs, and the manual leaves nothing out."""

import re
import textwrap
from pathlib import Path

import pytest

import concordwidgets as cw

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
SAMPLE = re.compile(r"^[ \t]*```python[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *MANUAL] if SAMPLE.search(text_of(page))],
    ids=lambda page: page.name,
)
def test_samples_run_in_order(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: cw.set_threads(None))
    text, names = text_of(page), {"__name__": "__main__"}
    for sample in SAMPLE.finditer(text):
        # Blank lines in front make a traceback give the page's own line numbers.
        padding = "\n" * text.count("\n", 0, sample.start(1))
        exec(compile(padding + textwrap.dedent(sample[1]), str(page), "exec"), names)


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"\.\. auto\w+:: concordwidgets\.(\S+)", text_of(ROOT / "docs/api.md"))
    assert set(cw.__all__) <= {name.split(".")[-1] for name in listed}


def test_the_citation_has_the_version():
    assert f"\nversion: {cw.__version__}\n" in text_of(ROOT / "CITATION.cff")


def test_the_launch_command_serves_all_that_the_tutorials_link_to():
    # Without the option Jupyter serves only the folder of the notebook that it is given.
    assert "jupyter lab --notebook-dir=. notebooks/" in text_of(ROOT / "README.md")
    for tutorial in (ROOT / "notebooks").glob("*.ipynb"):
        for link in re.findall(r"\]\((\.\./[^)#]+)", text_of(tutorial)):
            assert (tutorial.parent / link).exists(), link
