"""Builds the manual and the reference into site/. Any broken link or undocumented public name is an error.

python scripts/site/build.py [FOLDER]
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import reference
from sphinx.cmd.build import build_main

ROOT = Path(__file__).parents[2]
#: The pages, and the files to which they link. They keep their places, so the links that work in a clone work here too.
COPIED = ("docs", "notebooks", "examples", "train", "agents")


def table_of_contents(readme: str, generated: list[str]) -> str:
    """The sidebar follows the README's table of pages, in which a bold row begins a section."""
    sections: dict[str, list[str]] = {}
    for caption, page in re.findall(r"(?m)^\| (?:\*\*(.+?)\*\*|\[.+?\]\((.+?)\.(?:md|ipynb)\))", readme):
        if caption:
            pages = sections[caption] = []
        else:
            pages.append(page)
    sections["Reference"] = generated
    return "".join(toctree(caption, pages) for caption, pages in sections.items())


def toctree(caption: str, pages: list[str]) -> str:
    return "\n".join(["", "```{toctree}", f":caption: {caption}", ":hidden:", *pages, "```", ""])


def gather_sources(folder: Path) -> None:
    for name in COPIED:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.safetensors"))
    shutil.copy(ROOT / "CHANGELOG.md", folder)
    generated = {f"reference/{name}": text for name, text in reference.pages(ROOT / "docs" / "reference.md").items()}
    (folder / "reference").mkdir()
    for name, text in generated.items():
        (folder / f"{name}.rst").write_text(text, "utf-8")
    readme = (ROOT / "README.md").read_text("utf-8")
    (folder / "index.md").write_text(readme + table_of_contents(readme, list(generated)), "utf-8")


def main(site: Path) -> int:
    if site.exists() and any(site.iterdir()) and not (site / ".buildinfo").exists():
        sys.exit(f"{site} holds other files than a built site: move them, or name another folder")
    with tempfile.TemporaryDirectory() as scratch:
        sources, built = Path(scratch, "sources"), Path(scratch, "built")
        gather_sources(sources)
        options = ["--conf-dir", Path(__file__).parent, "--doctree-dir", Path(scratch, "doctrees")]
        if status := build_main(["--quiet", "--fail-on-warning", *map(str, [*options, sources, built])]):
            return status
        shutil.rmtree(site, ignore_errors=True)
        shutil.move(built, site)
    print(f"Open {site / 'index.html'}")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "site"))
