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
