"""CLI configuration files, in the forms that people write."""

import json

import pytest

from berm.addresses import ProviderSource
from berm.diagnostics import BermError
from berm.install.cli_config import Method, load_cli_config

NATIVE = """
# A comment
disable_checkpoint = true // another
plugin_cache_dir = "${HOME}/cache"
/* and
   another */
credentials "App.Example:443" { token = "t" }
host "a.example" {
  services {
    "modules.v1" = "https://a.example/m/",
  }
}
provider_installation {
  dev_overrides { "acme/thing" = "/build" }
  filesystem_mirror {
    path    = "/mirror"
    include = ["a.example/*/*", "Acme/*",]
  }
  direct {}
}
"""
JSON = {
    "plugin_cache_dir": "$HOME/cache",
    "credentials": {"app.example": {"token": "t"}},
    "host": {"a.example": {"services": {"modules.v1": "https://a.example/m/"}}},
    "provider_installation": {
        "dev_overrides": {"acme/thing": "/build"},
        "filesystem_mirror": [{"path": "/mirror", "include": ["a.example/*/*", "acme/*"]}],
        "direct": {},
    },
}


def load(tmp_path, text, **environment):
    (tmp_path / "cli").write_bytes(text.encode())
    return load_cli_config(tmp_path, {"TF_CLI_CONFIG_FILE": "cli", "HOME": str(tmp_path), **environment})


@pytest.mark.parametrize(
    "text", [NATIVE, "\ufeff" + NATIVE.replace("\n", "\r\n").strip(), NATIVE.replace("\n", "\r"), json.dumps(JSON)]
)
def test_forms(tmp_path, text):
    config = load(tmp_path, text, TF_TOKEN_my__host_example="u", TF_TOKEN_xn____caf__dma_fr="v")
    patterns = (("a.example", "*", "*"), ("registry.opentofu.org", "acme", "*"))
    assert config.methods == [Method("filesystem_mirror", "/mirror", patterns), Method("direct")]
    assert config.tokens == {"app.example": "t", "my-host.example": "u", "café.fr": "v"}
    assert config.services == {"a.example": {"modules.v1": "https://a.example/m/"}}
    assert config.cache == tmp_path / "cache"
    assert str(config.overrides[ProviderSource("registry.opentofu.org", "acme", "thing")]) == "/build"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('credentials "a" {\n token = hidden\n}', "line 2: expected a value"),
        ('credentials "a" { token = "hidden', "line 1: expected a value"),
        ('credentials "a" { token = ["hidden"] }', '"token" must be text'),
        ('{"credentials": "hidden"', "line 1"),
        ("a {", "expected a name"),
        ("a = " + "[" * 5000, "at most 32 levels"),
        ('{"a":' + "[" * 100_000, "nested too deeply"),
        ("provider_installation { network_miror {} }", 'Did you mean "network_mirror"'),
        ("provider_installation { filesystem_mirror {} }", 'needs "path"'),
        ('provider_installation { direct { include = ["a"] } }', "not a pattern"),
        ("provider_installation {}\nprovider_installation {}", "only one"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes(tmp_path, text, message):
    with pytest.raises(BermError, match=message) as caught:
        load(tmp_path, text)
    assert "hidden" not in str(caught.value).replace(str(tmp_path), "")


def test_which_file_is_read(tmp_path):
    for name in ("xdg/opentofu/tofurc", ".terraformrc", ".tofurc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'credentials "a" {{ token = "{name}" }}')
        environment = {"HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path / "xdg")}
        assert load_cli_config(tmp_path, environment).tokens == {"a": name}
    absent = load_cli_config(tmp_path, environment | {"TF_CLI_CONFIG_FILE": "absent"})
    assert (absent.tokens, len(absent.warnings)) == ({}, 1)
