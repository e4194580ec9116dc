"""No module needs, however indirectly, one that needs it."""

import ast
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import concordwidgets

PACKAGE = Path(concordwidgets.__file__).parent


def import_graph(folder):
    """The modules that each imports, also inside functions and for type checkers alone."""
    files = {
        ".".join(path.relative_to(folder.parent).with_suffix("").parts): path
        for path in folder.rglob("*.py")
    }
    modules = {name.removesuffix(".__init__") for name in files}
    graph = {}
    for name, path in files.items():
        imported = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), name.rpartition(".")[0])
                parts = (f"{base}.{alias.name}" for alias in node.names)
                imported |= {part if part in modules else base for part in parts}
        graph[name.removesuffix(".__init__")] = imported & modules
    return graph


def test_the_package_has_no_circle_of_imports():
    TopologicalSorter(import_graph(PACKAGE)).prepare()


def test_a_circle_is_found_inside_a_function(tmp_path):
    (tmp_path / "one.py").write_text(f"from {tmp_path.name} import two")
    (tmp_path / "two.py").write_text("def late():\n    from .one import something")
    with pytest.raises(CycleError):
        TopologicalSorter(import_graph(tmp_path)).prepare()
