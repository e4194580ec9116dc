import pytest

from concordwidgets.widgets.model.saved import SavedAnalysis

SAVED = SavedAnalysis({"example": "pbc"}, {"search": "µg", "pair": ("bili", "ast")})
TEXT = bytes(SAVED).decode()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.replace('"pbc"', "pbc").encode(), "a.json is damaged at line 5, column 14"),
        (TEXT[: TEXT.index('"pair"')].encode(), "damaged at line 9,"),
        (TEXT.encode("cp1252"), "damaged at line 8, which is not UTF-8"),
        (TEXT.replace('"settings"', '"setting"').encode(), "damaged in 'settings'"),
        (TEXT.replace('"version": 2', '"version": "2"').encode(), "damaged in 'version'"),
        (b'{"id": 1}\n{"id": 2}\n', "not an analysis"),
        (b"[1, 2]", "not an analysis"),
        (b"", "not an analysis"),
    ],
)
def test_a_damaged_analysis_is_refused_with_the_place(tmp_path, content, message):
    (path := tmp_path / "a.json").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        SavedAnalysis.load(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_analysis_opens_as_an_editor_may_save_it(tmp_path, encoding):
    (path := tmp_path / "a.json").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert SavedAnalysis.load(path) == SAVED
