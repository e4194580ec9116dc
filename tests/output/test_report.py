import base64
from html.parser import HTMLParser

import pytest

import concordwidgets as cw


class Page(HTMLParser):
    def __init__(self, report):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(report.html)
        self.text = " ".join(self.texts)
        pictures = [link.partition(";base64,")[2] for link in self.links]
        self.figures = [base64.b64decode(picture).decode() for picture in pictures if picture]

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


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


def test_it_has_a_section_for_each_result(everything):
    assert everything.tags.count("section") == 8
    assert len(everything.figures) == 13
    for expected in (
        "15 clusters",
        "best set holds",
        "Wolbers M",
        f"concordwidgets {cw.__version__}",
    ):
        assert expected in everything.text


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
    assert cw.sentence(cell) in Page(report).text
    assert cw.methods(cell).split("\n")[0] in Page(report).text


def test_a_wide_panel_says_what_it_leaves_out(wide):
    page = Page(cw.report(wide.sel(outcome="death")))
    assert "the leading 15 of 200 markers" in page.text
    assert "Of the 19,900 differences tested here" in page.text
    assert "the leading 100 of 200 markers" in page.text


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
