"""The manual agrees with the code."""

import re
import runpy

import pytest

import azero
from support import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted((ROOT / "docs").glob("*.md")),
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("experiments/*/README.md")),
    *sorted(ROOT.glob("notebooks/*.ipynb")),
]


def test_the_settings_page_matches_the_code():
    script = runpy.run_path(str(ROOT / "docs" / "settings.py"))
    assert script["PAGE"].read_text() == script["page"](), "run python docs/settings.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_public_name_is_documented():
    page = (ROOT / "docs" / "python.md").read_text()
    for name in azero.__all__:
        assert re.search(rf"`(azero\.)?{name}[`(]", page), name
        assert getattr(azero, name).__doc__, name


def test_the_framework_names_no_game():
    names = re.compile(
        r"(?i:chess|connect.four|tic.tac.toe|dots.and.boxes|stockfish|gnu.?go)|\bgo\(board"
    )
    for path in (ROOT / "azero").rglob("*.*"):
        if path.suffix in (".py", ".js", ".html", ".proto"):
            assert not names.search(path.read_text()), path
