import base64
import re
from html.parser import HTMLParser

import docx
import pandas as pd
import pytest

import concordwidgets as cw
from concordwidgets.output.manuscript import results as results_section


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.html = report.html
        self.tags, self.texts, self.links = [], [], []
        self.feed(report.html)
        self.text = " ".join(self.texts)
        pictures = [link.partition(";base64,")[2] for link in self.links if "svg" in link[:20]]
        self.figures = [base64.b64decode(picture).decode() for picture in pictures if picture]

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def plain(text):
    """Text without Word's own minus signs and spaces."""
    return " ".join(text.replace("−", "-").split())


@pytest.fixture(scope="module")
def everything(awkward):
    data = awkward.sel(outcome=["death"])
    design = {"weights": "weight", "cluster": "site"}
    results = [
        cw.describe(awkward.drop_vars("site")),
        cw.compare(data, horizon=[1, 2], **design),
        cw.rank(data, **design),
        cw.contrast(data, by="arm", **design),
        cw.covariance(data, **design),
        cw.diagnostics(data, **design),
        cw.oakes(awkward, covariates="arm", per_subject=True),
        cw.power(data, "=1+1", "<b>x</b>", delta=0.05),
    ]
    return Page(cw.report(results, title="<script>A & B</script>"))


def test_it_has_the_shape_of_a_paper(everything):
    parts = re.findall(r"<h2[^>]*>(.*)</h2>", everything.html)
    assert parts[parts.index("Methods") :] == [
        *("Methods", "Results", "Discussion", "Declarations", "References")
    ]
    assert everything.html.partition(">Results</h2>")[2].count("<h3>") == 8
    for kind in ("Table", "Figure"):
        numbers = re.findall(rf"<b>{kind} (\d+)\.</b>", everything.html)
        assert numbers == [str(k + 1) for k in range(len(numbers))] and len(numbers) > 8
    for expected in ("15 clusters", "Wolbers M", f"concordwidgets {cw.__version__}"):
        assert everything.text.count(expected) == 1


def test_the_methods_say_everything_and_nothing_twice(pbc, compared):
    results = [compared, cw.rank(pbc), cw.diagnostics(pbc)]
    page = Page(cw.report(results, parts="methods"))
    for result in results:
        for sentence in re.split(r"\. (?=[A-Z])", cw.methods(result).partition(" The soft")[0]):
            assert page.text.count(sentence) == 1, sentence
    assert page.text.count("status 2 counted as the event") == 1
    assert not {"table", "img"} & set(page.tags)
    with pytest.raises(ValueError, match="no part 'plots'"):
        cw.report(compared, parts=["plots"])


def test_a_later_analysis_does_not_seem_to_share_an_earlier_design(awkward):
    results = {"Weighted": cw.rank(awkward, weights="weight"), "Plain": cw.rank(awkward)}
    plain = cw.report(results, parts="methods").html.partition("<b>Plain.</b>")[2]
    assert "unweighted" in plain.partition("</p>")[0]


def test_a_later_analysis_does_not_seem_to_share_an_earlier_imputation(pbc):
    data = pbc.sel(biomarker=["bili", "chol"], outcome=["death"])
    results = {"Pooled": cw.rank(cw.impute(data, m=5)), "Plain": cw.rank(data)}
    plain = cw.report(results, parts="methods").html.partition("<b>Plain.</b>")[2]
    assert "imputation was not used" in plain


@pytest.mark.parametrize(
    ("guideline", "cited"), [("auto", "McShane"), ("strobe", "von Elm"), ("TRIPOD+AI", "2024")]
)
def test_what_only_the_author_can_supply_is_marked(compared, guideline, cited):
    text = Page(cw.report(compared, parts="methods", guideline=guideline)).text
    assert text.count("[Author:") == 9 and cited in text.rpartition("References")[2]
    assert "[Author" not in cw.report(compared, parts="methods", guideline=None).html


def test_word_and_the_page_hold_the_same_text(awkward, tmp_path):
    data = awkward.sel(outcome=["death"])
    results = [cw.describe(data), cw.rank(data)]
    report = cw.report(results, tmp_path / "paper.docx", title="A <b> & \x07B")
    assert [path.name for path in tmp_path.iterdir()] == ["paper.docx"]
    page, word = Page(report), docx.Document(tmp_path / "paper.docx")
    on_page = plain(page.text)
    for paragraph in word.paragraphs[1:]:
        assert plain(paragraph.text) in on_page
    cells = {cell.text for table in word.tables for row in table.rows for cell in row.cells}
    assert all(any(name in cell for cell in cells) for name in awkward["biomarker"].values)
    assert set(map(plain, cells)) <= {"", *map(plain, page.texts)}
    assert (len(word.tables), len(word.inline_shapes)) == (
        page.tags.count("table"),
        len(page.figures),
    )

    styles = {paragraph.style.name for paragraph in word.paragraphs}
    assert {"Title", "Heading 1", "Heading 2", "Caption"} <= styles
    fields = [each.text.split()[:2] for each in word.element.xpath("//w:instrText")]
    assert fields.count(["SEQ", "Table"]) == len(word.tables)
    for shape, image in zip(word.inline_shapes, word.part.package.image_parts, strict=True):
        assert image.image.px_width / shape.width.inches >= 299


def test_a_table_in_word_keeps_its_cells_and_notes(compared, tmp_path):
    table = cw.table(compared.sel(outcome="death"), journal=True, path=tmp_path / "t.docx")
    word = docx.Document(tmp_path / "t.docx")
    cells = {plain(cell.text) for row in word.tables[0].rows for cell in row.cells}
    assert set(table["Difference (95% CI)"]) <= cells
    assert table.attrs["caption"] in word.paragraphs[0].text
    assert table.attrs["basis"] in plain(word.paragraphs[-1].text)


def test_it_needs_no_other_file(everything):
    assert all(link.startswith(("data:", "#")) for link in everything.links)
    assert not {"script", "link", "iframe"} & set(everything.tags)


def test_names_stay_text(everything, names):
    assert {*names, "<script>A & B</script>"} <= set(everything.texts)
    assert "x" not in everything.texts


def test_it_names_no_subject_or_cluster(everything):
    for text in (everything.text, *everything.figures):
        assert "PATIENT" not in text
        assert "SITE" not in text


def test_subject_level_input_is_refused_before_anything_is_written(pbc, compared, tmp_path):
    found = cw.influential(pbc, "bili", "chol", "death")
    for refused, reason in [(found, "single subjects"), (pbc, "cw.describe")]:
        with pytest.raises(ValueError, match=reason):
            cw.report([compared, refused], tmp_path / "report.html")
    assert not list(tmp_path.iterdir())


def test_the_file_is_the_page(compared, tmp_path):
    cell = compared.sel(biomarker="bili", versus="chol", outcome="death")
    report = cw.report(cell, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_bytes() == bytes(report)
    assert cw.sentence(cell).partition(" The analysis left out")[0][1:] in Page(report).text
    assert cw.methods(cell).partition(" The software")[0] in plain(Page(report).text)


def test_a_wide_panel_goes_to_the_supplement(study, tmp_path):
    result = cw.compare(study([f"m{k}" for k in range(60)]).sel(outcome="death"))
    report = cw.report(result, tmp_path / "paper.docx", parts=["findings", "tables"])
    page = Page(report)
    assert "the leading 40 of 60 markers" in page.text and "Table S2" in page.text
    sheets = pd.read_excel(tmp_path / "paper.supplement.xlsx", sheet_name=None, engine="openpyxl")
    assert (len(sheets["Table S1"]), len(sheets["Table S2"])) == (60, 60 * 59 // 2)
    assert base64.b64encode(report.supplement).decode() in report.html


def test_it_names_the_figures_that_it_leaves_out(wide, monkeypatch):
    monkeypatch.setattr(results_section, "MOST_FIGURES", 1)
    page = Page(cw.report(wide.sel(outcome="death"), parts="figures"))
    assert len(page.figures) == 1 and "left out for length: “C for death" in page.text


def test_a_saved_result_gives_the_same_words(pbc, tmp_path):
    result = cw.rank(pbc.rename(sex="Männer").sel(outcome="stage"), by="Männer")
    cw.save(result, tmp_path / "result.nc")
    fresh, loaded = (Page(cw.report(each)) for each in (result, cw.load(tmp_path / "result.nc")))
    assert fresh.texts == loaded.texts
    assert '["Männer"]' in loaded.texts


def test_notes_reach_the_page(pbc):
    page = Page(cw.report(cw.rank(pbc.sel(outcome="death"), horizon=1)))
    assert "no marker has a C" in page.text
    assert "No events, so no comparable pair." in page.text


def test_errors_say_what_to_do(compared, tmp_path):
    with pytest.raises(TypeError, match="in a list"):
        cw.report(compared, compared)
    with pytest.raises(ValueError, match=r"end in \.html"):
        cw.report(compared, tmp_path / "report.pdf")
