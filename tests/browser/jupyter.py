"""Real Jupyter servers on a loopback port, driven in a browser. The benchmark uses these too."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import psutil
from playwright.sync_api import expect, sync_playwright

HOW_TO_GET_A_BROWSER = (
    "The browser tests need Chromium or Chrome. Install it (on Debian: apt-get install chromium; "
    "anywhere: playwright install chromium), or set CONCORDWIDGETS_BROWSER to its path."
)
PATIENCE = 120_000  # milliseconds; a first run compiles the engine
_QUIET_BROWSER = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension/tracker": {"windowingMode": "none"},
    "@jupyter-widgets/jupyterlab-manager/plugin": {"saveState": True},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
expect.set_options(timeout=PATIENCE)


@contextmanager
def launched():
    """A running browser, or None if there is none."""
    with sync_playwright() as playwright:
        names = [os.environ.get("CONCORDWIDGETS_BROWSER", ""), "chromium", "chromium-browser"]
        names += ["google-chrome", playwright.chromium.executable_path]
        path = next(filter(None, map(shutil.which, names)), None)
        if path and "firefox" in path:  # An ordinary Firefox, through WebDriver BiDi.
            browser = playwright.firefox.launch(executable_path=path, channel="moz-firefox")
        else:
            browser = path and playwright.chromium.launch(executable_path=path, args=_QUIET_BROWSER)
        yield browser
        if browser:
            browser.close()


class Server:
    """`program` is "jupyterlab", "notebook" or "voila". It keeps all its files in `folder`."""

    def __init__(self, program, folder):
        self.program, self.folder, self.token = program, Path(folder), secrets.token_hex(16)
        home = self.folder / "home"
        for name, values in _SETTINGS.items():
            path = home / "settings" / f"{name}.jupyterlab-settings"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(values))
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}"
        if program == "voila":
            options = ["--Voila.ip=127.0.0.1", f"--token={self.token}"]
        else:
            app = "LabApp" if program == "jupyterlab" else "JupyterNotebookApp"
            options = ["--ip=127.0.0.1", f"--IdentityProvider.token={self.token}", "--allow-root"]
            options += [f"--{app}.expose_app_in_browser=True", "--ServerApp.port_retries=0"]
            options += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
        private = {
            variable: str(home / name)
            for variable, name in {
                "JUPYTER_CONFIG_DIR": "config",
                "JUPYTER_DATA_DIR": "data",
                "JUPYTERLAB_SETTINGS_DIR": "settings",
                "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
                "IPYTHONDIR": "ipython",
                "TMPDIR": "",
            }.items()
        }
        search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with (home / "log").open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", program, "--no-browser", f"--port={self.port}", *options],
                cwd=self.folder,
                env=os.environ | private | {"PATH": search},
                stdout=log,
                stderr=log,
            )

    def __enter__(self):
        deadline = time.monotonic() + PATIENCE / 1000
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), 1):
                return self
            time.sleep(0.1)
        self.__exit__()
        raise RuntimeError((self.folder / "home" / "log").read_text())

    def __exit__(self, *error):
        family = []
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(self.process.pid).children(recursive=True)
        for process in (self.process, *family):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Notebook:
    """A new notebook of these cells, open in a page of its own."""

    def __init__(self, browser, server, *cells, width=1200, height=1300, scale=1):
        self.server, self.path = server, server.folder / f"study{secrets.token_hex(2)}.ipynb"
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        cells = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.path)
        size = {"width": width, "height": height}
        self.page = page = browser.new_page(viewport=size, device_scale_factor=scale)
        page.set_default_timeout(PATIENCE)
        self.errors, self.outside = [], []
        page.on("pageerror", lambda error: self.errors.append(error.stack or error.message))
        page.route(lambda url: not url.startswith(server.address), self._refuse)
        route = {"jupyterlab": "doc/tree", "notebook": "notebooks", "voila": "voila/render"}
        reset = "&reset" * (server.program == "jupyterlab")
        page.goto(
            f"{server.address}/{route[server.program]}/{self.path.name}?token={server.token}{reset}"
        )
        if server.program != "voila":
            page.wait_for_function(f"{self._KERNEL}?.connectionStatus === 'connected'")
            page.evaluate(f"async () => void await {self._KERNEL}.info")
            if page.evaluate("jupyterapp.shell.leftCollapsed === false"):
                self.command("application:toggle-left-area")

    _KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"

    def _refuse(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, arguments]) => void await jupyterapp.commands.execute(name, arguments)",
            [name, arguments],
        )

    def run_all(self):
        self.command("notebook:run-all-cells")

    def rerun(self, code, cell=0):
        """Type over a cell, and run it."""
        self.page.evaluate(
            """([code, cell]) => {
                const notebook = jupyterapp.shell.currentWidget.content;
                notebook.activeCellIndex = cell;
                notebook.activeCell.model.sharedModel.setSource(code);
            }""",
            [code, cell],
        )
        self.command("notebook:run-cell")

    def python(self, code):
        """Run code in the notebook's kernel, and return what it printed."""
        printed, error = self.page.evaluate(
            f"""async (code) => {{
                const request = {self._KERNEL}.requestExecute({{ code, store_history: false }});
                let printed = "";
                request.onIOPub = ({{ content }}) => void (printed += content.text ?? "");
                const reply = await request.done;
                return [printed, reply.content.traceback?.join("\\n")];
            }}""",
            code,
        )
        assert not error, error
        return printed.strip()

    def until(self, condition):
        """Wait for a Python expression to hold, since the page's messages may be on their way."""
        deadline = time.monotonic() + PATIENCE / 1000
        while self.python(f"print(bool({condition}))") != "True":
            assert time.monotonic() < deadline, condition
            time.sleep(0.1)

    def theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def saved(self):
        """The text of the notebook, saved with its widgets' state."""
        self.command("docmanager:save")
        return self.path.read_text(encoding="utf-8")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self.server.program != "voila":
            self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.context.close()

    # The workbench, by the words that a user sees.

    @property
    def bench(self):
        return self.page.locator(".cw-frame").last

    def click(self, name):
        self.bench.get_by_role("button", name=name, exact=True).click()

    def field(self, label):
        return self.bench.get_by_label(label, exact=True).locator("visible=true")

    def choose(self, label, option):
        self.field(label).last.select_option(option)

    def type(self, label, text, place=-1):
        """With real keys, since `fill` would pass by any handler that swallows them."""
        self.field(label).nth(place).press("ControlOrMeta+a")
        self.page.keyboard.type(text)
        self.page.keyboard.press("Enter")

    def focused(self):
        return self.page.evaluate(
            """() => {
                const control = document.activeElement;
                if (!control.closest(".cw")) return null;
                return control.ariaLabel ?? (control.labels?.[0] ?? control).textContent.trim();
            }"""
        )

    def reach(self, start, key="Tab"):
        """Press a key until the focus is on the control whose name starts so."""
        passed = []
        while not (self.focused() or "").startswith(start):
            passed.append(self.focused())
            assert len(passed) < 100, f"{start!r} is not among {passed}"
            self.page.keyboard.press(key)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def tick(self, group, label):
        self.bench.get_by_role("group", name=group, exact=True).get_by_label(
            label, exact=True
        ).click()

    def upload(self, path):
        self.bench.locator("input[type=file]").first.set_input_files(path)

    def sees(self, text):
        expect(self.bench.get_by_text(text).locator("visible=true").first).to_be_visible()

    def download(self, button):
        with self.page.expect_download() as started:
            self.click(button)
        path = self.server.folder / started.value.suggested_filename
        started.value.save_as(path)
        return path
