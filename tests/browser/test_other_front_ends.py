"""Notebook 7, and the workbench as a Voilà app."""

import pytest
from playwright.sync_api import expect

import concordwidgets as cw
from tests.browser.jupyter import Notebook, Server


@pytest.mark.parametrize("program", ["notebook", "voila"])
def test_upload_analyse_and_download(browser, tmp_path, program):
    cw.examples.table("rotterdam").to_csv(path := tmp_path / "rotterdam.csv", index=False)
    cell = "import concordwidgets as cw\ncw.explore()"
    with Server(program, tmp_path) as server, Notebook(browser, server, cell) as notebook:
        if program == "notebook":
            notebook.run_all()
        notebook.sees("Or try an example")
        expect(notebook.field("Or type a path")).to_have_count(int(program == "notebook"))
        notebook.upload(path)
        notebook.click("Use these roles")
        notebook.click("See the results")
        notebook.sees("nodes has the highest C")
        notebook.click("Pairs")
        notebook.sees("nodes predicts recur")
        notebook.click("Export")
        assert "nodes" in notebook.download("Download table").read_text(encoding="utf-8")
        if program == "voila":  # where a reload starts a new kernel
            analysis = notebook.download("Save analysis")
            notebook.page.reload()
            notebook.sees("Or try an example")
            notebook.upload(analysis)
            notebook.sees("Now open rotterdam.csv")
            notebook.upload(path)
            notebook.sees("Download table")
        # Voilà's own page asks for an icon font, which is refused here and not missed.
        assert [url for url in notebook.outside if "fontawesome" not in url] == []
