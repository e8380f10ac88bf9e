"""Sphinx's settings. The source folder is the whole checkout, so links work on the site too."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

from stratlib import __version__

project, release, copyright = "stratlib", __version__, "the stratlib authors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "notebooks/*.ipynb", "data/README.md", "figures/README.md"]
exclude_patterns = [".*", "build", "quick", "variants"]

nb_execution_mode = "off"  # the site shows the stored outputs
nb_render_markdown_format = "myst"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
myst_dmath_double_inline = True

default_role = "code"
autodoc_typehints = "none"
autodoc_preserve_defaults = True
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator,_MetadataRequester,_SetOutputMixin,ClassifierMixin,"
    "RegressorMixin,TransformerMixin,tuple",
}
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"stratlib {release}"
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = False
html_math_renderer = "mathml"  # browsers draw it themselves; MathJax would need the network


def _write_mathml(translator: HTML5Translator, node: nodes.Element) -> None:
    block = isinstance(node, nodes.math_block)
    mathml = convert(node.astext(), display="block" if block else "inline")
    if unknown := re.findall(r"\\[A-Za-z]+", mathml):
        logging.getLogger(__name__).warning("cannot draw %s", unknown[0], location=node)
    translator.body.append(f'<div class="formula">{mathml}</div>' if block else mathml)
    raise nodes.SkipNode


def _is_metadata_routing(app: Sphinx, kind: str, name: str, *others: object) -> bool | None:
    """scikit-learn adds these methods to every estimator."""
    return True if re.fullmatch(r"set_\w+_request", name) else None


def _escape_bars(app: Sphinx, kind: str, name: str, value: object, _: object, lines: list) -> None:
    """In our docstrings |p| is an absolute value, not one of reStructuredText's substitutions."""
    lines[:] = [
        line if ">>>" in line or "`" in line else line.replace("|", r"\|") for line in lines
    ]


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
    app.connect("autodoc-skip-member", _is_metadata_routing)
    app.connect("autodoc-process-docstring", _escape_bars)
