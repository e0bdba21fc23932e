"""Sphinx's settings, and the links from names in code font to their entries in the reference."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

import bonny_env

project = "bonny-env"
release = bonny_env.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # a browser lets no local page fetch the others
smartquotes = False
default_role = "literal"
add_module_names = False
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"
myst_heading_anchors = 3
nb_execution_mode = "off"


def targets(app: Sphinx) -> dict[str, tuple[str, str]]:
    """The page and the anchor for each way to write a public name or a command.

    A class, a constant and a function of a top package are known by the bare name. Others need their owner's too.
    """
    found = {}
    for name, entry in sorted(app.env.domains.python_domain.objects.items(), key=lambda item: -item[0].count(".")):
        parts = name.split(".")
        is_clear_alone = parts[-1][0].isupper() or (len(parts) == 2 and entry.objtype == "function")
        for start in range(len(parts) if is_clear_alone or len(parts) == 1 else len(parts) - 1):
            found[".".join(parts[start:])] = entry.docname, entry.node_id
    labels = app.env.domains.standard_domain.labels
    return found | {label.replace("-", " "): where[:2] for label, where in labels.items() if label.startswith("bonny-")}


def link_names(app: Sphinx, tree: nodes.document, page: str) -> None:
    known = targets(app)
    for literal in list(tree.findall(nodes.literal)):
        name = literal.astext().partition("(")[0]
        if name in known and isinstance(literal.parent, nodes.paragraph):
            literal.replace_self(make_refnode(app.builder, page, *known[name], literal.deepcopy()))


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("doctree-resolved", link_names)
    return {}
