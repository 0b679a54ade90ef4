"""The manual's links lead somewhere, and the commands and options that it names exist."""

import re
import shlex

import pytest

from berm.cli.main import COMMANDS
from tests.manual.blocks import PAGES, ROOT, blocks, code_spans

EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\(.*?\)", "", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def commands(page):
    """The words after `berm`, in the page's shell examples and in its running text."""
    lines = [block.text for block in blocks(page) if block.language in ("sh", "console")] + code_spans(page)
    found = re.findall(r"(?:^|\$ |bin/|\$\()berm ([^>|&;)\n]*)", "\n".join(lines).replace("\\\n", ""), re.MULTILINE)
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


@EACH_PAGE
def test_every_documented_command_and_option_exists(project, page):
    general = project.run("-help").stdout
    for words in commands(page):
        name = [word for word in words if word[0].islower()][:2]
        known = general + project.run(*name, "-help").stdout
        for option in re.findall(r"(?:^| )-+([a-z][\w-]*)", " ".join(words)):
            assert re.search(rf"-{option}[= ]", known), words


def test_every_option_that_stands_alone_belongs_to_a_command(project):
    known = "".join(project.run(*name.split(), "-help").stdout for name in ("", *COMMANDS))
    named = {found[1] for page in PAGES for span in code_spans(page) if (found := re.match(r"--?([a-z][\w-]+)", span))}
    assert {option for option in named if not re.search(rf" -{option}[= ]", known)} == set()
