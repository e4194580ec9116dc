"""The workbench in a real JupyterLab, from a user's input to new pixels.

A time runs, inside the page, from the input event to the frame after the one in which the panel
shows the answer. Each input is given when the kernel is at rest, and the median is reported.
The proteome is timed from Python: `python -m benchmarks.workbench 50000 3000` does only that, at
full size.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import concordwidgets as cw
from benchmarks.panels import label, simulated_panel
from benchmarks.timing import show
from concordwidgets.widgets.model.jobs import Job
from tests.browser.jupyter import HOW_TO_GET_A_BROWSER, Notebook, Server, launched

RUNS = 3
STUDY = """
import numpy as np
import pandas as pd
import concordwidgets as cw

def study(subjects, markers, outcomes):
    random = np.random.default_rng(1)
    c = random.uniform(0.52, 0.72, (markers, 1)) + random.uniform(-0.02, 0.02, (markers, outcomes))
    table = pd.DataFrame(c).add_prefix("m", axis=0).add_prefix("y", axis=1)
    data = cw.simulate(subjects, table, censored=0.4, outcome_correlation=0.8)
    return data.assign_coords(age=("subject", random.uniform(30, 80, subjects)))

workbench = cw.explore(study{shape}, tab={tab!r})
workbench
"""
# `act` gives the input, and `look` returns something that differs once the answer is on show.
TIMED = """async ([act, look, value]) => {
    const bench = [...document.querySelectorAll(".cw-frame")].at(-1);
    const all = (selector) => [...bench.querySelectorAll(selector)].filter((e) => e.offsetParent);
    const named = (selector, text) => all(selector).find((e) => e.textContent.trim() === text);
    const set = (label, value) => {
        const field = named("label", label).control;
        field.value = value;
        for (const kind of ["input", "change"])
            field.dispatchEvent(new Event(kind, {bubbles: true}));
    };
    const pixels = () => {
        const probe = new OffscreenCanvas(48, 48).getContext("2d");
        probe.drawImage(all("canvas")[0], 0, 0, 48, 48);
        return probe.getImageData(0, 0, 48, 48).data.join();
    };
    const text = (selector) => all(selector).map((e) => e.textContent).join();
    const picture = () => all(".cw-chart").map((e) => e.innerHTML);
    const frame = () => new Promise(requestAnimationFrame);
    const [doIt, see] = [act, look].map((code) => eval(`(before) => ${code}`));
    const before = see();
    const start = performance.now();
    doIt();
    const same = (now) =>
        Array.isArray(now) ? now.some((x) => !x || before.includes(x)) : now === before;
    while (same(see())) {
        if (performance.now() - start > 60000) throw new Error(`Nothing changed after ${act}`);
        await frame();
    }
    await frame();
    return performance.now() - start;
}"""
# The gaps between frames while the pointer moves in every one of them.
SWEEP = """async (dragging) => {
    const canvas = document.querySelector(".cw-matrix canvas");
    const box = canvas.getBoundingClientRect();
    const send = (kind, i) => canvas.dispatchEvent(new PointerEvent(kind, {
        clientX: box.right - 20 - 2 * i, clientY: box.bottom - 20 - 2 * i, pointerId: 1,
    }));
    if (dragging) send("pointerdown", 0);
    const times = [];
    for (let i = 0; i < 60; i++) {
        send("pointermove", i);
        times.push(await new Promise(requestAnimationFrame));
    }
    send("pointercancel", 0);
    return times.slice(1).map((time, i) => time - times[i]);
}"""
CLICK_CELL = """["pointerdown", "pointerup"].forEach((kind) => {
    const box = all("canvas")[0].getBoundingClientRect();
    const at = {clientX: box.left + 100 + 56 * value, clientY: box.bottom - 15, pointerId: 1};
    all("canvas")[0].dispatchEvent(new PointerEvent(kind, at));
})"""
AT_REST = """
workbench.settle(workbench.tab)
for panel in workbench.widget.panels.values():
    for job in panel.own_jobs:
        job.wait()
"""
ROWS = 'text(".cw-overview .cw-rows")'


def timed(notebook: Notebook, act: str, look: str, values: list, rest: str = AT_REST) -> float:
    """Median milliseconds over the values but the first, which warms up."""
    times = []
    for value in values:
        notebook.python(rest)
        notebook.page.wait_for_timeout(50)
        times.append(notebook.page.evaluate(TIMED, [act, look, value]))
    return statistics.median(times[1:])


def panels(notebook: Notebook) -> float:
    """Time each panel. Returns the time of a new horizon."""

    def line(label: str, act: str, look: str, values: list, at_most: float | None = None) -> float:
        time = timed(notebook, act, look, values)
        show(f"2,000 x 200 x 5: {label}", time, "ms", at_most=at_most)
        return time

    turns = range(RUNS + 1)
    outcomes = [f"y{(turn + 1) % 2}" for turn in turns]
    horizons = [0.5 + turn / 10 for turn in turns]
    notebook.sees("highest C")
    line("overview, another outcome", 'set("Outcome", value)', ROWS, outcomes, 100)
    horizon = line("overview, new horizon", 'set("Up to time", value)', ROWS, horizons, 100)
    notebook.python("workbench.subgroup = {'age': (None, None)}")
    notebook.click("Subgroup (1)")
    notebook.sees("age: known")
    line("overview, new subgroup", 'set("To", value)', ROWS, [79 - 2 * x for x in turns], 100)

    notebook.click("Pairs")
    notebook.sees("First minus second")
    line("pairs, open a pair", CLICK_CELL, 'text(".cw-card")', list(turns), 100)
    line("pairs, its two figures", CLICK_CELL, "picture()", list(turns), 100)
    line("pairs, new horizon", 'set("Up to time", value)', "pixels()", horizons, 100)

    notebook.click("Export")
    for button, at_most in (("Download table", None), ("Download report", 2000)):
        notebook.python(AT_REST)
        start = perf_counter()
        notebook.download(button)
        time = 1000 * (perf_counter() - start)
        show(f"2,000 x 200 x 5: {button.lower()}", time, "ms", at_most=at_most)

    finding, two = 'text(".cw-finding")', ["m1", "m2"]
    notebook.python("workbench.update(marker='m0', tab='Curves')")
    notebook.sees("the AUC of")
    line("curves, another marker", 'set("Marker", value)', finding, two)
    notebook.click("Added value")
    notebook.sees("C with marker")
    line("added value, another base", 'named(".cw-chip", value).click()', finding, ["age"] * 2, 150)
    notebook.python("workbench.update(combined=[f'm{k}' for k in range(8)], tab='Combine')")
    notebook.sees("cross-validated C")
    line("combine 8 markers, keeping fewer", 'set("Keep the best", value)', finding, [2, 3])
    notebook.python("workbench.update(predictor='y0', response='m0', tab='Oakes')")
    notebook.sees("Complete case")
    line("Oakes, another response", 'set("Response", value)', finding, two, 100)
    return horizon


def wide_matrix(notebook: Notebook) -> None:
    notebook.sees("First minus second")
    outcome = timed(notebook, 'set("Outcome", value)', "pixels()", ["y1", "y0"])
    show("2,000 markers: pairs, another outcome", outcome, "ms")
    notebook.python(AT_REST)
    for action, zooms, dragging in (("hover", 0, False), ("pan", 2, True)):
        for _ in range(zooms):
            notebook.click("Zoom in")
        gaps = notebook.page.evaluate(SWEEP, dragging)
        slowest = f"median {np.median(gaps):.0f} ms"
        line = f"2,000 markers: {action}, 95th centile of frames"
        show(line, np.quantile(gaps, 0.95), "ms", at_most=34, detail=slowest)


def upload(notebook: Notebook, folder: Path, rows: int) -> float:
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.normal(size=(rows, 30)).round(4)).add_prefix("m")
    table.assign(score=random.normal(size=rows)).to_csv(path := folder / f"{rows}.csv", index=False)
    start = notebook.page.evaluate("performance.now()")
    notebook.upload(path)
    notebook.sees(f"{rows:,} rows")
    time = notebook.page.evaluate("performance.now()") - start
    show(f"data: upload and preview {path.stat().st_size / 2**20:.0f} MiB", time, "ms")
    return time


def proteome(subjects: int, markers: int) -> None:
    """With 5% of the values missing and a rare outcome, as each part comes on show."""
    data = simulated_panel(subjects, markers, 1, missing=0.05, follow_up=0.25)
    start = perf_counter()

    def lap(part: str, *jobs: Job) -> None:
        nonlocal start
        for job in jobs:
            assert job.wait() is not None, job.error
        show(f"{label(data)}, gaps: {part}", perf_counter() - start, "s")
        start = perf_counter()

    workbench = cw.explore(data)
    panels = workbench.widget.panels
    lap("the overview", workbench.scheduler.analysis)
    lap("then its ranks", workbench.scheduler.best_sets)
    workbench.tab = "Pairs"
    workbench.settle("Pairs")
    lap("the Pairs tab", *panels["Pairs"].own_jobs)
    workbench.pair = ("m1", "m2")
    lap("another pair", panels["Pairs"].testing)
    lap("then its figures", *panels["Pairs"].own_jobs)
    workbench.close()


def main() -> None:
    proteome(5000, 1200)
    with launched() as browser, tempfile.TemporaryDirectory() as folder:
        if browser is None:
            print(HOW_TO_GET_A_BROWSER)
            return
        with Server("jupyterlab", folder) as server, Notebook(browser, server, "") as notebook:

            def start(*shape: int, tab: str = "Overview") -> None:
                notebook.python("if 'workbench' in dir(): workbench.close()")
                notebook.rerun(STUDY.format(shape=shape, tab=tab))

            def new_horizon(*shape: int) -> float:
                start(*shape)
                notebook.sees("highest C")
                unranked = "workbench.scheduler.best_sets.cancel()"
                return timed(notebook, 'set("Up to time", value)', ROWS, [0.5, 0.7, 0.9], unranked)

            show("300 x 8 x 2: overview, new horizon", new_horizon(300, 8, 2), "ms")
            start(2000, 200, 5)
            horizon = panels(notebook)
            larger = new_horizon(20_000, 200, 5)
            show("new horizon, ten times the subjects", larger / horizon, at_most=20)
            start(500, 2000, 2, tab="Pairs")
            wide_matrix(notebook)
            notebook.click("Data")
            times = [upload(notebook, Path(folder), rows) for rows in (5000, 50_000)]
            show("upload, ten times the subjects", times[1] / times[0], at_most=20)


if __name__ == "__main__":
    proteome(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
