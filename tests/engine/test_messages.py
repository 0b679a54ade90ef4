"""Where berm's errors say more than the peers'."""


def test_all_errors_come_at_once_with_suggestions(project):
    text = (
        project.write("""
        variable "flavor" { default = "small" }
        resource "terraform_data" "a" { input = var.flavour }
        resource "terraform_data" "b" { inptu = 1 }
        resource "terraform_dta" "c" {}
        output "d" { value = lenght([]) }
    """)
        .run("plan", code=1)
        .text
    )
    for meant in ("flavor", "input", "terraform_data", "length"):
        assert f'Did you mean "{meant}"?' in text


def test_a_cycle_is_its_shortest_loop_with_each_place(project):
    text = (
        project.write("""\
        resource "terraform_data" "a" { input = [local.b, local.long1] }
        locals {
          b     = terraform_data.a.id
          long1 = local.long2
          long2 = local.b
        }
    """)
        .run("validate", code=1)
        .text
    )
    assert "Cycle" in text and "main.tf:1" in text and "main.tf:3" in text
    assert "local.long2" not in text
