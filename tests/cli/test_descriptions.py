"""`fmt`, `graph`, `console` and the JSON descriptions, beyond what the transcripts cover."""

import pytest

LOOP = "locals {\n  a = local.b\n  b = local.a\n  c = local.a\n}\n"


def test_fmt_keeps_mode_links_and_line_ends(project):
    real = project.directory / "shared.txt"
    real.write_bytes(b"\xef\xbb\xbfa=1\r\nbb=2")
    real.chmod(0o640)
    (project.directory / "values.tfvars").symlink_to(real)
    (project.directory / "loop").symlink_to(project.directory)
    assert project.run("fmt", "-recursive").stdout == "values.tfvars\n"
    assert real.read_bytes() == b"a  = 1\r\nbb = 2"
    assert real.stat().st_mode & 0o777 == 0o640
    assert (project.directory / "values.tfvars").is_symlink()


@pytest.mark.parametrize("data", [b'password="hush\n', b'password="hush\xff"\n', b"# note\rpassword=1\r"])
def test_fmt_leaves_a_bad_file_alone_and_shows_no_secret(project, data):
    path = project.directory / "values.tfvars"
    path.write_bytes(data)
    assert "hush" not in project.run("fmt", code=2).text
    assert path.read_bytes() == data


def test_graph_draws_a_cycle_only_if_asked(project):
    assert "Cycle" in project.write(LOOP).run("graph", code=1).stderr
    red = [line.strip() for line in project.run("graph", "-draw-cycles").stdout.splitlines() if "red" in line]
    assert [line.split(" [color")[0] for line in red] == [
        '"[root] local.a (expand)" -> "[root] local.b (expand)"',
        '"[root] local.b (expand)" -> "[root] local.a (expand)"',
    ]


def test_the_console_goes_on_after_an_error_elsewhere(project):
    project.write('locals {\n  bad = tonumber("x")\n  good = 2\n}\n')
    result = project.run("console", stdin="\ufefflocal.good\r\nlocal.bad")
    assert result.stdout == "2\n(known after apply)\n"
    assert "tonumber" in result.stderr


def test_the_console_reports_an_expression_that_never_ends(project):
    assert "Error" in project.run("console", stdin="[1,\n", code=1).stderr


def test_function_signatures_have_tofus_names_and_arity(project, tofu):
    def shapes(project):
        signatures = project.run("metadata", "functions", "-json").json()["function_signatures"]
        return {
            name: (len(each.get("parameters", ())), "variadic_parameter" in each) for name, each in signatures.items()
        }

    assert shapes(project) == shapes(project.using(tofu))


def test_schemas_cover_the_native_provider(project):
    project.write('resource "openstack_networking_network_v2" "a" {}')
    (provider,) = project.run("providers", "schema", "-json").json()["provider_schemas"].values()
    assert provider["provider"]["block"]["attributes"]["password"]["sensitive"]
    assert provider["resource_schemas"]["openstack_networking_network_v2"]["block"]["attributes"]["name"]["optional"]
    assert "openstack_images_image_v2" in provider["data_source_schemas"]


def test_a_plugin_is_described_as_tofu_describes_it(project, tofu):
    def bare(value):
        if not isinstance(value, dict):
            return [bare(each) for each in value] if isinstance(value, list) else value
        return {
            key: bare(each) for key, each in value.items() if key not in ("summary", "description", "description_kind")
        }

    project.write('terraform {\n  required_providers {\n    time = { source = "hashicorp/time" }\n  }\n}\n')
    peer = project.using(tofu)
    peer.run("init")
    for words, key in (("providers", "schema"), "provider_schemas"), (("version",), "provider_selections"):
        ours, theirs = (bare(each.run(*words, "-json").json()[key]) for each in (project, peer))
        assert ours == theirs != {}
    call = 'provider::time::rfc3339_parse("2020-02-03T00:00:00Z").day\n'
    assert project.run("console", stdin=call).stdout == "3\n"
