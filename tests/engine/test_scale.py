"""Long chains and wide groups. Sizes are asserted here; times are in the benchmarks."""

LENGTH = 10_000


def test_a_long_chain_of_resources(project):
    links = (f'resource "terraform_data" "r{n + 1}" {{ input = terraform_data.r{n}.id }}\n' for n in range(LENGTH - 1))
    project.write('resource "terraform_data" "r0" {}\n' + "".join(links))
    assert f"Plan: {LENGTH} to add" in project.run("plan").stdout


def test_stored_dependencies_grow_in_line_with_a_chain(project):
    links = (f'resource "terraform_data" "r{n + 1}" {{ input = terraform_data.r{n}.id }}\n' for n in range(300))
    project.write('resource "terraform_data" "r0" {}\n' + "".join(links)).apply()
    assert max(len(each.get("dependencies", ())) for each in project.instances().values()) <= 101
    lines = project.write("").apply().stdout.splitlines()
    destroyed = [line.split(":")[0] for line in lines if "Destruction complete" in line]
    assert destroyed == [f"terraform_data.r{n}" for n in range(300, -1, -1)]


def test_a_chain_of_modules_stores_every_earlier_resource(project):
    """As the peers do: `depends_on` on a module makes all of these direct, so none is left out."""
    calls = (f'module "m{n + 1}" {{\n source = "./step"\n depends_on = [module.m{n}]\n}}\n' for n in range(110))
    step = 'variable "v" { default = 1 }\nlocals { l = var.v }\nresource "terraform_data" "it" { input = local.l }\n'
    (project.directory / "step").mkdir()
    (project.directory / "step/main.tf").write_text(step)
    project.write('module "m0" { source = "./step" }\n' + "".join(calls)).apply()
    names = [f"module.m{n}.terraform_data.it" for n in range(111)]
    stored = {name: each.get("dependencies", []) for name, each in project.instances().items()}
    assert stored == {name: sorted(names[:n]) for n, name in enumerate(names)}
