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
include_patterns = ["*.md", "docs/**", "notebooks/**", "data/README.md", "figures/README.md"]
exclude_patterns = [".*", "build", "quick", "variants", "**/results", "**/.ipynb_checkpoints"]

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
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # keeps the underscore of classes_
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


def _keep_colons(app: Sphinx, kind: str, name: str, value: object, _: object, lines: list) -> None:
    """Napoleon would read a property's first line, up to its first colon, as a type."""
    if kind in ("property", "attribute") and lines and ":" in lines[0]:
        lines[0] = ": " + lines[0]


def _describe_figures(app: Sphinx, page: nodes.document, name: str) -> None:
    """A notebook's figure is followed by its caption, which becomes its alt text."""
    for image in page.findall(nodes.image):
        caption = image.next_node(nodes.paragraph, descend=False, siblings=True)
        if "cell_output" in image.parent["classes"]:
            text = caption.astext() if caption else "The figure that the code above draws"
            image["alt"] = " ".join(text.split())


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (_write_mathml, None), (_write_mathml, None))
    app.connect("autodoc-skip-member", _is_metadata_routing)
    app.connect("autodoc-process-docstring", _escape_bars)
    app.connect("autodoc-process-docstring", _keep_colons, priority=400)
    app.connect("doctree-resolved", _describe_figures)
