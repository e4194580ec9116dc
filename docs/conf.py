"""Sphinx settings. From the top of the repository: sphinx-build -W -c docs . docs/_build/html"""

import sys

import concordwidgets as cw

project = "concordwidgets"
release = cw.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_copybutton"]

# The source is the whole repository, so that a relative link works both there and on the site.
root_doc = "docs/index"
include_patterns = ["docs/*.md", "notebooks/*.ipynb", "CHANGELOG.md"]
exclude_patterns = [".*", "docs/_build"]
html_extra_path = ["site/index.html"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "off"  # The tests check the stored outputs.

# Document these under the names by which users reach them.
sys.modules |= {"concordwidgets.plots": cw.plots, "concordwidgets.examples": cw.examples}
default_role = "literal"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_google_docstring = False
napoleon_use_rtype = False

html_theme = "furo"
html_title = project
html_show_copyright = False
html_static_path = ["site/tutorials.css"]
html_css_files = ["tutorials.css"]


def _options_once(app, what, name, function, options, lines):
    """The analyses share one long list of options. Keep only that of `compare`."""
    shared = "Other Parameters"
    if shared in lines and name != "concordwidgets.compare":
        lines[lines.index(shared) :] = ["The other options are those of :func:`compare`.", ""]


def setup(app):
    app.connect("autodoc-process-docstring", _options_once, priority=400)  # before napoleon
