"""The manual's links lead somewhere, and its commands work."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from berm.sandbox import Sandbox
from tests.support.project import Project

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\(.*?\)", "", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(page):
    """The words after `berm` on each line of the page's shell examples."""
    lines = "".join(re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text(), re.DOTALL))
    found = re.findall(r"(?:^|\$ |bin/|\$\()berm ([^>|&;)\n]*)", lines.replace("\\\n", ""), re.MULTILINE)
    return [shlex.split(text, comments=True) for text in found]


@EACH_PAGE
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_documented_option_exists(project):
    general = project.run("-help").stdout
    for words in (words for page in PAGES for words in commands(page)):
        known = general + project.run(*[word for word in words if not word.startswith("-")][:2], "-help").stdout
        for option in re.findall(r"(?:^| )-+([a-z][\w-]*)", " ".join(words)):
            assert f"-{option}" in known, words


def test_the_pages_on_ci_and_switching_run_as_written(tmp_path):
    folder = shutil.copytree(ROOT / "examples/web-servers", tmp_path / "stack", ignore=shutil.ignore_patterns(".*"))
    with Sandbox(tmp_path / "cloud") as cloud:
        project = Project(folder, cloud.environment())
        for words in commands(ROOT / "docs/ci.md") + commands(ROOT / "docs/switching.md"):
            project.run(*words)
    assert len(project.outputs()["addresses"]) == 2
