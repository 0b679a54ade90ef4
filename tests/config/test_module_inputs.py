"""`validate` checks a module for any input, not for the one that it is given."""

import pytest

MODULE = """
    variable "names" {
      type    = list(string)
      default = []
      validation {
        condition     = length(var.names) < 2
        error_message = "At most one."
      }
    }
    variable "settings" { default = null }
    resource "terraform_data" "a" {
      count = length(var.names)
      input = [var.names[0], var.settings.size]
    }
"""


@pytest.fixture(params=["berm", "tofu"])
def call(request, project):
    if request.param == "tofu":
        project = project.using(request.getfixturevalue("tofu"))

    def call(arguments):
        project.write(MODULE, "a/main.tf").write(f'module "a" {{\nsource = "./a"\n{arguments}\n}}').run("init")
        return project

    return call


def test_a_block_that_is_switched_off_need_not_suit_the_input(call):
    project = call("")
    project.run("validate")
    assert project.actions() == {}


def test_the_plan_finds_what_depends_on_the_input(call):
    project = call('names = ["a"]')
    project.run("validate")
    assert "Attempt to get attribute from null value" in project.run("plan", code=1).text


@pytest.mark.parametrize(("names", "message"), [('["a", "b"]', "At most one."), ("1", "Invalid value for input")])
def test_the_input_itself_is_checked(call, names, message):
    assert message in call(f"names = {names}").run("validate", code=1).text
