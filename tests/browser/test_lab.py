"""The workbench in JupyterLab, used by pointing."""

import json
import re

import docx
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from playwright.sync_api import expect

import concordwidgets as cw
from concordwidgets.widgets.tabs import TABS
from tests.browser.jupyter import Notebook, Server

MARKUP = '<img src=x onerror="window.ran=1"><b>IL-6</b> µg/dL'
PLANTED_ID, PLANTED_VALUE = "PLANTED-0", "987654.321"


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with (
        Server("jupyterlab", folder) as server,
        Notebook(browser, server, "import concordwidgets as cw", "", "", width=900) as notebook,
    ):
        notebook.run_all()
        yield notebook


@pytest.fixture
def start(lab):
    """Run a cell that opens the workbench. Afterwards the page must have done nothing amiss."""

    def start(arguments="", before=""):
        lab.rerun(f"{before}\nworkbench = cw.explore({arguments})\nworkbench", cell=1)
        lab.sees("Show code")
        return lab

    yield start
    lab.python("workbench.close()")
    expect(lab.page.locator(".cw-frame")).to_have_count(0)
    expect(lab.page.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
    assert (lab.errors, lab.outside) == ([], [])


def study(rows):
    random = np.random.default_rng(3)
    risk, sex = random.normal(size=rows), random.choice(["f", "m"], rows)
    time, end = np.exp(-risk + random.normal(size=rows)) * 400, random.uniform(0, 2000, rows)
    crp = np.exp(risk + random.normal(size=rows))
    table = {
        "id": [f"PLANTED-{row}" for row in range(rows)],
        "remark": "words that make the file large " * 110,
        "sex": sex,
        "age": random.integers(30, 80, rows),
        "days": np.minimum(time, end).round(),
        "status": np.where(time < end, random.choice([1, 2], rows, p=[0.1, 0.9]), 0),
        "memory": (risk + random.normal(size=rows)).round(2),
        "crp": np.where(crp < 0.5, 0.35, crp).round(3),
        "crp_below_lod": (crp < 0.5).astype(int),
        MARKUP: risk + 2 * random.normal(size=rows),
        "noise_a": [float(PLANTED_VALUE), *random.normal(size=rows - 1)],
        "noise_b": random.normal(size=rows),
    }
    return pd.DataFrame(table)


def words_of(report):
    document = docx.Document(report)
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    return " ".join(part.text for part in (*document.paragraphs, *cells))


def click_cell(lab, row, column, markers):
    """Cells are square, and end at the canvas's lower edge."""
    canvas = lab.bench.locator("canvas")
    left, size, height = canvas.evaluate(
        """(canvas, markers) => {
            const { width, height } = canvas;
            const line = canvas.getContext("2d").getImageData(0, height - 6, width, 1).data;
            const painted = [...Array(width).keys()].filter((x) => line[4 * x + 3]);
            return [painted[0], (painted.at(-1) - painted[0]) / markers, height];
        }""",
        markers,
    )
    canvas.click(
        position={"x": left + (column + 0.5) * size, "y": height - (markers - row - 0.5) * size}
    )


def test_from_a_large_upload_to_a_report_and_the_code(start):
    lab = start()
    study(3200).to_csv(path := lab.server.folder / "cohort.csv", index=False)
    assert path.stat().st_size > 10 * 2**20
    lab.upload(path)
    lab.sees("3,200 rows, 12 columns")
    lab.sees(PLANTED_ID), lab.sees(PLANTED_VALUE)

    lab.choose("Role of memory", "Outcome")
    lab.type("Search columns", "noise")
    lab.field("Tick all columns that match").check()
    lab.choose("Role of the ticked columns", "Not used")
    lab.sees("2 biomarkers, 2 outcomes")
    lab.choose("Role of noise_a", "Biomarker")
    lab.click("Use these roles")
    lab.sees("Tick the code of 'status' that means the event")
    lab.tick("Event", f"2 (n = {(study(3200).status == 2).sum():,})")
    lab.type("Name", "death")
    lab.type("Limit", "0.5")
    lab.click("Use these roles")
    lab.sees("Below a limit")
    lab.click("See the results")
    lab.sees("crp has the highest C")

    lab.click("Subgroup")
    lab.choose("Keep subjects by", "age")
    lab.click("Add condition")
    lab.type("From", "40")
    lab.type("Up to time", "1001")
    lab.sees(f"n = {(study(3200).age >= 40).sum():,} of 3,200")
    lab.sees("to 1,001 days")
    data = cw.dataset(
        path,
        {
            "crp": cw.Censored("crp", "crp_below_lod", limit=0.5),
            MARKUP: MARKUP,
            "noise_a": "noise_a",
        },
        {"death": cw.TimeToEvent("days", "status", event=2, unit="days"), "memory": "memory"},
        ["age"],
    )
    directions = cw.concordance(data).direction
    expected = cw.compare(data.isel(subject=data.age >= 40), horizon=1001, direction=directions)
    expected.attrs["subgroup"] = "age: from 40"

    lab.click("Pairs")
    lab.sees(f"crp against {MARKUP}")
    click_cell(lab, 1, 2, markers=3)
    lab.sees(cw.sentence(expected, MARKUP, "noise_a", "death"))
    expect(lab.bench.locator(".cw-chart:not(.cw-stale):visible")).to_have_count(2)

    lab.click("Oakes")
    expect(lab.field("Predictor").locator(":checked")).to_have_text(MARKUP)
    lab.choose("Predictor", "crp (censored)")
    lab.sees(re.compile("memory.* crp|crp.* memory"))
    lab.sees("Complete case")
    expect(lab.bench.locator("img:not(.cw-stale):visible")).to_have_count(3)

    lab.click("Export")
    assert MARKUP in words_of(lab.download("Download report"))
    lab.choose("Report format", "HTML")
    assert "<b>IL-6" not in lab.download("Download report").read_text(encoding="utf-8")
    assert MARKUP in pd.read_csv(lab.download("Download table"))["Marker"].tolist()
    assert lab.download("Download figure").read_bytes().startswith(b"\x89PNG")
    xr.testing.assert_allclose(
        cw.load(lab.download("Download result")).p_adjusted, expected.p_adjusted
    )

    lab.click("Show code")
    lab.sees("cw.oakes(")
    code, _, view = lab.bench.locator("pre").text_content().rpartition("cw.explore(")
    assert 'tab="Export"' in view
    lab.rerun(code, cell=2)
    for name in ("result", "ranking", "fit"):
        assert lab.python(f"print({name}.identical(workbench.{name}))") == "True"

    assert lab.page.evaluate("window.ran") is None
    saved = lab.saved()
    assert "MarkerTable" in json.dumps(json.loads(saved)["metadata"]["widgets"])
    assert not any(secret in saved for secret in ("PLANTED", PLANTED_VALUE, "words that make"))
    output = json.loads(saved)["cells"][1]["outputs"][0]["data"]
    assert "image/png" in output and output["text/plain"] == ["<concordwidgets workbench>"]


def test_a_bad_file_says_why_and_a_good_one_may_follow(start):
    lab = start("cw.examples.pbc(), tab='Data'")
    (path := lab.server.folder / "broken.xlsx").write_bytes(b"not a workbook")
    lab.upload(path)
    expect(lab.bench.locator("[data-status=failed]")).to_contain_text("broken.xlsx")
    assert lab.python("print(workbench.result is None)") == "False"

    table = study(40).assign(status=[0, 1] * 20).astype({"noise_b": object})
    table.assign(noise_b=[*table.noise_b[:-1], "<i>l.5"]).to_csv(
        path := path.with_name("typo.csv"), index=False
    )
    lab.upload(path)
    lab.choose("Role of memory", "Outcome")
    lab.click("Use these roles")
    lab.sees("Column 'noise_b', row 41 of typo.csv (subject 'PLANTED-39'): '<i>l.5'")
    assert "PLANTED" not in lab.saved()
    table.to_csv(path, index=False)
    lab.upload(path)
    expect(lab.bench.locator("[data-status=failed]")).to_have_count(0)
    lab.click("Use these roles")
    lab.sees("Outcomes (2)")


def test_long_work_leaves_the_kernel_free_and_can_be_cancelled(start):
    slow = (  # Every marker misses other subjects, so each of 80,000 pairs needs its own sweeps.
        "import numpy as np\ndata = cw.simulate(15_000, [0.6] * 400, censored=0.3)\n"
        "data.marker.values[np.random.default_rng(0).random(data.marker.shape) < 0.1] = np.nan"
    )
    lab = start("data", before=slow)
    lab.sees("has the highest C")
    lab.click("Pairs")
    lab.sees("Testing the pairs…")
    assert lab.python("print(workbench.scheduler.pairs.status)") == "running"
    lab.click("Cancel")
    lab.sees("Testing the pairs: cancelled.")
    assert lab.python("print(workbench.result)") == "None"
    lab.click("Run again")
    lab.sees("Testing the pairs…")
    lab.click("Method and design")
    lab.choose("Missing values", "Each on its own")
    lab.sees("First minus second")
    assert lab.python("print(workbench.result.attrs['missing'])") == "available"


def test_the_matrix_by_pointer_search_and_keyboard_in_both_themes(start):
    lab = start(
        "cw.simulate(200, {f'm{j}': 0.5 + j / 250 for j in range(60)}), tab='Pairs', sort='data'"
    )
    canvas = lab.bench.locator("canvas")
    lab.sees("Click a cell")

    def pixels():
        return canvas.evaluate("canvas => canvas.toDataURL()")

    def changes(action):
        before = pixels()
        action()
        lab.page.wait_for_function(
            "before => document.querySelector('.cw-matrix canvas').toDataURL() !== before",
            arg=before,
        )

    def drag():
        canvas.hover(position={"x": 300, "y": 300})
        lab.page.mouse.down()
        canvas.hover(position={"x": 100, "y": 100})
        lab.page.mouse.up()

    canvas.hover(position={"x": 200, "y": 100})
    expect(lab.bench.locator(".cw-tip")).to_contain_text("n = 200")
    changes(lambda: lab.click("Zoom in"))
    changes(drag)
    assert lab.python("print(workbench.pair)") == "None"
    lab.field("Find a marker").press_sequentially("m41")
    canvas.hover(position={"x": 250, "y": 250})  # Enter opens what was found, not what is here.
    lab.press("Enter")
    lab.sees("m41 against m0")
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        lab.page.keyboard.press(key)
    lab.sees("m42 against m2")
    assert lab.python("print(workbench.pair)") == "('m42', 'm2')"
    lab.python("workbench.pair = 'm7', 'm9'")
    lab.sees("m7 against m9")

    lab.theme("Dark")
    lab.page.wait_for_function(
        """() => {
            const canvas = document.querySelector(".cw-matrix canvas");
            const { data } = canvas.getContext("2d").getImageData(200, 200, 100, 100);
            // On white paper even the strongest colour has more green than this.
            return data.filter((green, i) => i % 4 === 1 && green < 125).length > 9000;
        }"""
    )
    expect(lab.bench).to_have_css("background-color", "rgb(17, 17, 17)")
    lab.theme("Light")


def test_a_whole_analysis_by_keyboard_alone_outlasts_its_workbench(start):
    lab = start()
    table = cw.examples.table("pbc")[
        ["id", "time", "status", "age", "sex", "bili", "albumin", "ast"]
    ]
    table.to_csv(lab.server.folder / "liver.csv", index=False)
    lab.sees("Or try an example")
    lab.bench.get_by_role("button", name="Data", exact=True).focus()
    lab.reach("Or type a path")
    lab.page.keyboard.type("liver.csv\n")
    lab.sees("418 rows")

    # On their way to "Not used" the arrows pass "Subject id", which must stay with its column.
    lab.reach("Role of ast")
    lab.press(*["ArrowDown"] * 7, "Tab")
    lab.sees("2 biomarkers")
    expect(lab.field("Role of id")).to_have_value("Subject id")
    lab.reach("2 (n = 161)")
    lab.press("Space")
    lab.reach("Use these roles")
    lab.press("Enter")
    expect(lab.bench.get_by_role("button", name="See the results")).to_be_focused()
    lab.press("Enter")
    lab.sees("bili has the highest C")
    assert lab.focused() is not None

    # To JupyterLab "d d" would mean "delete the cell", and "m" "make it Markdown".
    lab.reach("Measure", "Shift+Tab")
    lab.press("d", "d", "m")
    expect(lab.page.locator(".jp-CodeCell")).to_have_count(3)
    lab.reach("Up to time")
    lab.page.keyboard.type("1,2,3\n")
    expect(lab.bench.locator(".cw-field .cw-refusal")).to_contain_text("'1,2,3' is not a number")
    lab.press("ControlOrMeta+a")
    lab.page.keyboard.type("1,826\n")
    lab.sees("to 1,826")
    lab.reach("Subgroup")
    lab.press("Enter")
    lab.sees("Add condition")
    lab.reach("Keep subjects by")
    lab.press("ArrowDown", "Tab", "Enter")
    lab.sees("m (44)")
    lab.reach("m (44)", "Shift+Tab")
    lab.press("Space")
    lab.sees("n = 374 of 418")
    assert lab.focused() == "m (44)"

    lab.reach("Pairs", "Shift+Tab")
    lab.press("Enter")
    lab.sees("bili against albumin")
    lab.reach("Find a marker")
    lab.page.keyboard.type("albu")
    expect(lab.field("Find a marker")).to_have_value("albu")
    lab.press("Tab")
    assert lab.focused() == "Zoom in"

    def download(button, key="Tab"):
        lab.reach(button, key)
        with lab.page.expect_download() as started:
            lab.press("Enter")
        started.value.save_as(path := lab.server.folder / started.value.suggested_filename)
        return path

    lab.reach("Export", "Shift+Tab")
    lab.press("Enter")
    lab.sees("Download report")
    assert "sex: f" in words_of(download("Download report"))
    analysis = download("Save analysis", "Shift+Tab")
    lab.python("before = workbench.result; workbench.close()")
    start().upload(analysis)
    lab.sees("n = 374 of 418")
    assert lab.python("print(workbench.result.identical(before))") == "True"


def test_from_a_markers_curves_to_a_score(start):
    first = "data = cw.examples.pbc().isel(subject=slice(0, None, 2))"
    lab = start("data, horizon='5 years'", before=first)
    lab.bench.get_by_role("rowheader").get_by_text("albumin").click()
    lab.sees("at 5 years, the AUC of albumin")
    lab.type("Cut-offs", "3,5")
    lab.sees("With albumin ≤3.5 as positive")
    expect(lab.bench.locator("img:not(.cw-stale):visible")).to_have_count(2)

    lab.click("Added value")
    lab.tick("Base model", "age")
    lab.sees("What each marker adds to age")
    lab.click("Combine")
    for marker in ("bili", "albumin"):
        lab.tick("Markers to combine", marker)
    lab.sees("a score of bili and albumin added to age")

    assert cw.load(lab.download("Download model")).attrs["analysis"] == "combine"


def test_long_names_fit_900_pixels_quick_arrows_count_and_a_rerun_leaves_nothing(start):
    named = (
        "data = cw.examples.pbc()\n"
        "data['biomarker'] = [f'plasma_protein_olink_panel_{j:04}_npx' for j in range(9)]"
    )
    count = "import ipywidgets.widgets.widget as w; print(len(w._instances))"
    lab = start("data, sort='data'", before=named)
    lab.sees("1 (1–2)")
    first = lab.python(count)
    names = lab.bench.get_by_role("rowheader")
    expect(names.nth(4)).to_contain_text("0004")
    assert names.nth(4).evaluate("e => e.scrollWidth <= e.clientWidth")
    overview = lab.bench.locator(".cw-overview")
    assert overview.evaluate("e => e.scrollWidth <= e.clientWidth")
    overview.focus()
    lab.press(*["ArrowDown"] * 7)
    expect(overview.locator("[aria-selected=true]")).to_contain_text("0006")
    lab.field("List").focus()
    lab.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp")
    lab.field("Follow-up").press("ArrowDown")
    expect(lab.field("Up to time")).to_have_attribute("placeholder", "all")
    lab.until("(workbench.marker[-8:], workbench.only) == ('0006_npx', 'informative')")
    assert lab.field("List").evaluate("menu => menu.selectedIndex") == 2
    lab.bench.get_by_role("slider").press("ArrowLeft")
    lab.sees("to 4,770 days")
    for tab in TABS:
        lab.click(tab)
        lab.python("workbench.settle()")
        expect(lab.bench.locator("[data-status=running]")).to_have_count(0)
        assert lab.bench.evaluate("e => e.scrollWidth <= e.clientWidth"), tab
    start("data, sort='data'", before=named)
    lab.sees("1 (1–2)")
    assert lab.python(count) == first


# The text of each number that is in sight only in part.
CUT_NUMBERS = """(bench) => [...bench.querySelectorAll(".cw-number, .cw-heat")].filter((cell) => {
    if (!cell.offsetParent || cell.matches(".cw-cut")) return false;
    const text = document.createRange();
    text.selectNodeContents(cell);
    const { left, right } = text.getBoundingClientRect();
    const crosses = (box) => left < box.right - 1 && right > box.right + 1;
    const boxes = [cell, cell.closest(".cw-scroll, .cw-list")];
    return boxes.some((box) => box && crosses(box.getBoundingClientRect()));
}).map((cell) => cell.textContent)"""


def test_no_number_is_cut_and_a_scrolled_table_says_so(start):
    wide = (
        "c = {f'm{j}': {f'y{k}': 0.5 for k in range(7)} for j in range(1100)}\n"
        "data = cw.simulate(60, c)"
    )
    lab = start("data, outcomes=['y0']", before=wide)
    lab.sees(re.compile(r"\(\d+–1100\)"))
    lab.sees("Scroll for more below")
    assert lab.bench.evaluate(CUT_NUMBERS) == []
    lab.python("workbench.outcomes = None")
    lab.sees("Scroll for more below and to the right")
    assert lab.bench.evaluate(CUT_NUMBERS) == []


def test_the_results_stay_in_sight_and_a_menu_shows_its_focus(start):
    lab, size = start(), {"width": 900, "height": 500}
    lab.rerun("\n" * 60, cell=2)
    lab.page.set_viewport_size(size)
    lab.click("PBC (liver)")
    lab.bench.get_by_role("button", name="See the results").evaluate("e => e.scrollIntoView()")
    lab.click("See the results")
    expect(lab.bench.get_by_role("button", name="Overview", exact=True)).to_be_in_viewport()
    lab.page.set_viewport_size(size | {"height": 1300})
    lab.field("Outcome").press("Tab")
    expect(lab.field("Measure")).not_to_have_css("box-shadow", "none")
