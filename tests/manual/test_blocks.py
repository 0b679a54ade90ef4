"""Every block of the manual is run, or is listed in `exceptions.yaml` with the reason.

`pages/NAME.yaml` holds the stories for NAME.md, by title. A story is a list of steps. A step's first key names a method
of `Reader`, and the others are its arguments. `run`, `save` and `shows` name a block by a text that only it has.
A first step `needs` lists what the story needs from `SERVICES`.
"""

from pathlib import Path

import pytest
import yaml

from tests.backends import gitlab as gitlab_server
from tests.backends import servers
from tests.backends.conftest import gitlab, postgres  # noqa: F401
from tests.install.server import Server, SigningKey, make_certificate
from tests.kubermatic.test_kubernetes_plugin import kubernetes_plugin  # noqa: F401
from tests.manual.blocks import PAGES, block_with, blocks
from tests.manual.reader import Reader

HERE = Path(__file__).parent
STORIES = {path.stem: yaml.safe_load(path.read_text()) for path in sorted(HERE.glob("pages/*.yaml"))}
EXCEPTIONS = yaml.safe_load((HERE / "exceptions.yaml").read_text())
PAGE_NAMED = {page.stem: page for page in PAGES}

# For each fixture, the variables that lead to it.
SERVICES = {
    "openstack_command": lambda _: {},
    "kubernetes_plugin": lambda _: {},
    "postgres": lambda port: {
        "PG_CONN_STR": f"postgres://berm:{servers.PG_PASSWORD}@127.0.0.1:{port}/postgres?sslmode=disable"
    },
    "bucket": lambda port: {"S3_URL": f"http://127.0.0.1:{port}", **servers.KEYS},
    "gitlab": lambda server: {"CI_API_V4_URL": server.url, "CI_JOB_TOKEN": gitlab_server.PASSWORD},
    "registry": lambda server: {"REGISTRY": server.host, "SSL_CERT_FILE": str(server.folder / "certificate.pem")},
}


@pytest.fixture
def bucket(moto):
    servers.aws("s3", moto).create_bucket(Bucket="states")
    return moto


@pytest.fixture
def registry(tmp_path):
    with Server(make_certificate(tmp_path), SigningKey(), tmp_path) as server:
        server.add_module("acme/network/openstack", "1.0.0", {"main.tf": 'output "id" { value = 1 }'})
        server.add_provider("other/tool", "1.0.0")
        yield server


@pytest.mark.parametrize(("name", "title"), [(name, title) for name in STORIES for title in STORIES[name]])
def test_story(name, title, request, tmp_path):
    steps, variables = list(STORIES[name][title]), {}
    for need in steps.pop(0)["needs"] if "needs" in steps[0] else ():
        variables |= SERVICES[need](request.getfixturevalue(need))
    assert "save" not in steps[-1], "nothing uses that block"
    with Reader(PAGE_NAMED[name], tmp_path, variables) as reader:
        for step in steps:
            (verb, subject), *arguments = step.items()
            getattr(reader, verb)(subject, **dict(arguments))


@pytest.mark.parametrize("name", sorted({*PAGE_NAMED, *STORIES, *EXCEPTIONS}))
def test_each_block_is_run_or_excepted(name):
    page = PAGE_NAMED[name]
    steps = [step for story in STORIES.get(name, {}).values() for step in story]
    used = {block_with(page, step[verb]) for step in steps for verb in ("run", "save", "shows") if verb in step}
    excepted = {block_with(page, text) for text in EXCEPTIONS.get(name, ())}
    assert not used & excepted
    assert set(blocks(page)) == used | excepted, f"add a story to tests/manual/pages/{name}.yaml"
