"""A saved plan with each kind of change, for the views that summarise one."""

from pathlib import Path

from tests.support.project import Project

SECRET = "hush-hush-name"
# As a name, it would be an element in a page, and a link, a mention and the end of a fence in Markdown.
AWKWARD = '</pre></title><b id="own">&amp; ``` @all [x](y)'


def plan_changes(directory, *variables):
    """The plan is in the file `plan`."""
    project = Project(directory, prefix=["-sandbox"]).write(Path(__file__).with_suffix(".tf").read_text())
    given = [f"-var={each}" for each in (f"cache_name={AWKWARD}", *variables)]
    project.apply(*given)
    project.run("plan", "-out=plan", "-var=next=true", *given)
    return project
