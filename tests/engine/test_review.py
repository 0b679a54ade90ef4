"""What the engine does with a provider's review of a plan."""

import pytest

from berm.diagnostics import error
from berm.provider.review import Tie
from tests.support.fake_cloud import FakeProvider


@pytest.fixture
def reviewed(cloud):
    """A thing's input says what its review finds. Gives the subjects of the last review, by address."""
    seen = {}

    async def review(provider, own, others, *, checks):
        for subject in own:
            seen[subject.address] = subject
            match str((subject.planned or subject.prior.value)["input"]).split():
                case ["provides" | "needs" as role, *key]:
                    getattr(subject, role).append(Tie("subnet", *key))
                case ["wrong"] if checks:
                    subject.findings.append(error("No such image", path=("input",)))
                case ["wipes"]:
                    subject.wipes = True
                    subject.losses.append("Its root disk is wiped, because the image changes.")

    cloud.provider = type("Reviewing", (FakeProvider,), {"review": review})
    return seen


def order(result, verb):
    return [line.split(":")[0].removeprefix("fake_thing.") for line in result.stdout.splitlines() if verb in line]


def test_a_finding_fails_the_plan_at_its_line_unless_checks_are_off(project, reviewed):
    project.write('resource "fake_thing" "a" {\n  input = "wrong"\n}')
    assert "No such image with fake_thing.a, on main.tf line 2" in project.apply(code=1).text
    project.apply("-preflight=false")


def test_losses_end_the_plan_and_survive_saving(project, reviewed):
    project.write('resource "fake_thing" "a" {}').apply()
    project.write('resource "fake_thing" "a" { input = "wipes" }').run("plan", "-out=saved")
    assert project.run("show", "saved").text.endswith(
        "fake_thing.a: Its root disk is wiped, because the image changes."
    )
    assert project.run("show", "-json", "saved").json()["berm"]["losses"] == [
        {"address": "fake_thing.a", "detail": "Its root disk is wiped, because the image changes."}
    ]


def test_prevent_destroy_stops_an_update_that_wipes(project, reviewed):
    text = 'resource "fake_thing" "a" {\n input = "%s"\n lifecycle { prevent_destroy = true }\n}'
    project.write(text % "old").apply()
    assert "Instance cannot be destroyed" in project.write(text % "wipes").apply(code=1).text


@pytest.mark.parametrize(("provided", "needed"), [("x", "x"), ("", "x"), ("x", ""), ("", "")])
def test_ties_order_creates_and_deletes(project, reviewed, provided, needed):
    project.write(f"""
        resource "fake_thing" "a_port" {{ input = "needs {needed}" }}
        resource "fake_thing" "network" {{}}
        resource "fake_thing" "subnet" {{
          input      = "provides {provided}"
          depends_on = [fake_thing.network]
        }}
    """).run("plan", "-out=saved")
    assert order(project.run("apply", "saved"), "Creating") == ["network", "subnet", "a_port"]
    assert order(project.destroy("-parallelism=1"), "Destroying") == ["a_port", "subnet", "network"]


def test_a_tie_gives_way_to_the_configuration(project, reviewed):
    result = project.write("""
        resource "fake_thing" "port" { input = "needs" }
        resource "fake_thing" "subnet" {
          input      = "provides"
          depends_on = [fake_thing.port]
        }
    """).apply()
    assert order(result, "Creating") == ["port", "subnet"]
    assert order(project.destroy(), "Destroying") == ["subnet", "port"]


def test_a_reviewer_is_told_what_it_cannot_see_or_show(project, reviewed):
    project.write("""
        resource "terraform_data" "upload" {}
        resource "fake_thing" "after" { depends_on = [terraform_data.upload] }
        resource "fake_thing" "apart" { input = sensitive("s") }
    """).run("plan")
    assert {name: (each.behind_foreign_change, each.sensitive) for name, each in reviewed.items()} == {
        "fake_thing.after": (True, set()),
        "fake_thing.apart": (False, {"input"}),
    }
