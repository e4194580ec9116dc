"""The README and the manual run, quote what they compute, and leave nothing out.

Each page's Python samples run in order. What they show is what they print, and the value of each
expression that has a comment. Then:

- a block quote must be something that they show;
- a figure in a sample's comment must be shown by that very statement;
- a figure in the prose must be shown too, or stand in a table of the page or of one that its
  paragraph links to.
"""

import ast
import contextlib
import io
import re
import textwrap
from pathlib import Path

import pytest
import xarray as xr

import concordwidgets as cw

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
SAMPLE = re.compile(r"^[ \t]*```python[ \t]*\n(.*?)^[ \t]*```", re.MULTILINE | re.DOTALL)
VERSION = r"(?:Python|Playwright|scikit-survival)\s\d\.\d+|doi:\S+"
NOT_PROSE = re.compile(rf"```.*?```|\$\$.*?\$\$|`[^`]*`|\$[^$]*\$|{VERSION}", re.DOTALL)
NUMBER = re.compile(r"\d[\d,]*(?:\.\d+)?")
# Two decimals or more, a percentage with a decimal, or a ratio of speeds. A setting that merely
# looks like one is written as code, unless it is one of the usual levels.
FIGURE = re.compile(
    r"(?<![\d.])(?:\d+\.\d{2,}(?!\.?\d)|\d+\.\d(?=%)|[\d.]+(?=\s+times\s+as\s+fast))"
)
LEVELS = {"0.05", "0.01", "0.001", "0.1"}
TIMINGS = "performance.md"  # Its figures come from the benchmarks, which no test runs.


def text_of(page):
    return page.read_text(encoding="utf-8")


def tables_of(page):
    return "\n".join(re.findall(r"^\|.*", text_of(page), re.MULTILINE))


def unsupported(figures, source):
    """The figures that are no rounding of a number in the source."""
    numbers = [float(number.replace(",", "")) for number in NUMBER.findall(source)]
    return [
        figure
        for figure in figures
        if figure not in {f"{number:.{len(figure.partition('.')[2])}f}" for number in numbers}
    ]


def run_samples(page, names):
    """Run a page's samples, check their comments, and return all that they show."""
    text, shown = text_of(page), []
    for sample in SAMPLE.finditer(text):
        # Blank lines in front make a traceback give the page's own line numbers.
        code = "\n" * text.count("\n", 0, sample.start(1)) + textwrap.dedent(sample[1])
        for statement in ast.parse(code).body:
            comment = code.splitlines()[statement.end_lineno - 1].partition("  # ")[2]
            figures = [number for number in NUMBER.findall(comment) if "." in number]
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                if figures and isinstance(statement, ast.Expr):
                    print(eval(compile(ast.Expression(statement.value), page, "eval"), names))
                else:
                    exec(compile(ast.Module([statement], []), page, "exec"), names)
            shown.append(printed.getvalue())
            assert not unsupported(figures, shown[-1]), f"{comment} is not {shown[-1]}"
    return " ".join(" ".join(shown).split())


def check_prose(page, shown):
    for paragraph in NOT_PROSE.sub("", text_of(page)).split("\n\n"):
        if paragraph.startswith(">"):
            assert " ".join(re.sub(r"(?m)^>", "", paragraph).split()) in shown
        elif not paragraph.startswith("|"):
            linked = [page.parent / link for link in re.findall(r"\]\(([^)#]+\.md)", paragraph)]
            source = " ".join([shown, *map(tables_of, [page, *linked])])
            figures = set(FIGURE.findall(paragraph)) - LEVELS
            assert not unsupported(figures, source), paragraph


def undocumented(result):
    """The variables that the reference lacks. An estimate stands for its error and limits."""
    known = set(re.findall(r"`(\w+)`", text_of(ROOT / "docs/results.md")))
    stems = {name.removesuffix("_se") for name in known}
    known |= {f"{stem}_{part}" for stem in stems for part in ("se", "low", "high")}
    prefix = "|".join(name for name in known if name.endswith("_"))  # which may begin any name
    names = {name for name in result.data_vars if not name.endswith("_stamp")} - known
    return {name for name in names if re.sub(f"^({prefix})+", "", name) not in known}


@pytest.mark.parametrize("page", [ROOT / "README.md", *MANUAL], ids=lambda page: page.name)
def test_a_page_runs_and_quotes_what_it_computes(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(lambda: cw.set_threads(None))
    names = {"__name__": "__main__"}
    shown = run_samples(page, names)
    if page.name != TIMINGS:
        check_prose(page, shown)
    for value in names.values():
        if isinstance(value, xr.Dataset) and "analysis" in value.attrs:
            assert not undocumented(value)


@pytest.mark.parametrize(
    "text",
    [
        "```python\n1 / 3  # 0.34\n```",
        "```python\nprint(1 / 3)\n```\n\nIt is 0.34.",
        "```python\nprint('a third')\n```\n\n> a half",
        "| Ratio |\n|---|\n| 12.3 |\n\nIt is 13 times as fast.",
    ],
)
def test_a_wrong_figure_is_noticed(text, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text.replace("0.34", "0.33").replace("half", "third").replace("13", "12"))
    check_prose(page, run_samples(page, {}))
    page.write_text(text)
    with pytest.raises(AssertionError):
        check_prose(page, run_samples(page, {}))


def test_the_api_page_has_every_public_name():
    listed = re.findall(r"\.\. auto\w+:: concordwidgets\.(\S+)", text_of(ROOT / "docs/api.md"))
    assert set(cw.__all__) <= {name.split(".")[-1] for name in listed}


def test_the_page_on_figures_has_every_figure():
    listed = re.findall(r"`(?:cw\.plots\.)?(\w+)", text_of(ROOT / "docs/plots.md"))
    assert {name for name in dir(cw.plots) if not name.startswith("_")} <= set(listed)


def test_the_citation_has_the_version():
    assert f"\nversion: {cw.__version__}\n" in text_of(ROOT / "CITATION.cff")


def test_the_launch_command_serves_all_that_the_tutorials_link_to():
    # Without the option Jupyter serves only the folder of the notebook that it is given.
    assert "jupyter lab --notebook-dir=. notebooks/" in text_of(ROOT / "README.md")
    for tutorial in (ROOT / "notebooks").glob("*.ipynb"):
        for link in re.findall(r"\]\((\.\./[^)#]+)", text_of(tutorial)):
            assert (tutorial.parent / link).exists(), link


def test_each_tutorial_links_to_the_next():
    tutorials = sorted((ROOT / "notebooks").glob("*.ipynb"))
    for tutorial, following in zip(tutorials, tutorials[1:], strict=False):
        assert f"]({following.name})" in text_of(tutorial), tutorial.name
