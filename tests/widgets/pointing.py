"""Using panels without a browser: their controls are set as the front end would set them."""

import html
import re

import pandas as pd

from concordwidgets.widgets.tabs.data.loader import Loader


def descendants(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from descendants(child)


def control(panel, label, place=0):
    def labels(widget):
        described = re.sub("^<.*?>|</span>.*", "", getattr(widget, "description", ""))
        return described, getattr(widget, "label", None)

    return [each for each in descendants(panel) if label in labels(each)][place]


def choose(panel, label, option, place=0):
    """Choose from a menu by an option's text, or by the name of the variable behind it."""
    menu = control(panel, label, place)
    texts = [text for text, _ in menu.options]
    menu.index = texts.index(option) if option in texts else menu.values.index(option)


def tick(panel, label, *starts):
    """Tick just those whose text starts so, or whose variable has such a name."""
    boxes = control(panel, label)
    chips = enumerate(zip(boxes.labels, boxes.names, strict=True))
    boxes.index = [k for k, (text, name) in chips if text.startswith(starts) or name in starts]


def rest(panel):
    panel.state.companion(Loader).wait()
    panel.state.settle()
    for job in panel.own_jobs * 2:
        job.wait()
    panel.state.settle()


def press(panel, label, place=0):
    control(panel, label, place).click()
    rest(panel)


def answer(panel, words):
    """Press the button that answers a question about the file."""
    (label,) = (
        x for x in re.findall("data-press>(.*?)<", panel.answers.html) if words in html.unescape(x)
    )
    panel.answers.handlers["press"](label=html.unescape(label))
    rest(panel)


def upload(panel, content, name="study.csv", view=None):
    if not isinstance(content, bytes):
        content = pd.DataFrame(content).to_csv(index=False).encode()
    receive = (view or panel.upload).handlers["chunk"]
    receive(content, id="1", name=name, size=len(content), offset=0)
    rest(panel)


def type_path(panel, path):
    panel.upload.handlers["path"](text=str(path))
    rest(panel)


def assign(panel, role, *names):
    columns = [list(panel.draft.roles).index(name) for name in names]
    panel.columns.handlers["assign"](columns=columns, role=role)


def downloads(panel):
    """The files that the panel will hand to the browser, by name."""
    files = {}
    panel.download = files.__setitem__
    return files


def opened(workbench):
    """The panel of the workbench's current tab, at rest."""
    rest(panel := workbench.widget.panels[workbench.tab])
    return panel


def offered(panel, label):
    return [text for text, _ in control(panel, label).options]


def type_in(panel, label, text):
    control(panel, label).value = text
    rest(panel)


def error(panel):
    rest(panel)
    return (panel.status.shown or {}).get("message", "")


def text(pane):
    return html.unescape(re.sub("<.*?>", " ", pane.html))


def is_shown(widget):
    return widget.layout.display != "none"


def visible(widget):
    """The widget and all within it that are in sight."""
    if is_shown(widget):
        yield widget
        for child in getattr(widget, "children", ()):
            yield from visible(child)
