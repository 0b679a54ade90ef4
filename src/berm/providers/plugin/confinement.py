"""Plugins under -sandbox, where nothing may reach a real cloud, run a program or change the user's files."""

from collections.abc import Collection, Mapping

from berm.addresses import Mode, ProviderSource
from berm.diagnostics import BermError, Diagnostic, error, failure
from berm.providers.plugin.provider import PluginProvider
from berm.schema import Schema
from berm.values import Null, Object

# Of the hashicorp namespace. None stands for all of a plugin's types. Those left out write files (`local_file`),
# run programs (`local_command`) or connect to a host (`tls_certificate`).
HARMLESS: dict[str, Collection[tuple[Mode, str]] | None] = {
    "cloudinit": None,
    "null": None,
    "random": None,
    "time": None,
    "local": {("data", "local_file"), ("data", "local_sensitive_file")},
    "template": {
        (mode, type) for mode in ("managed", "data") for type in ("template_file", "template_cloudinit_config")
    },
    "tls": {
        *(
            ("managed", f"tls_{name}")
            for name in ("private_key", "cert_request", "self_signed_cert", "locally_signed_cert")
        ),
        ("data", "tls_public_key"),
        ("ephemeral", "tls_private_key"),
        ("ephemeral", "tls_public_key"),
    },
}
# Go sends all but loopback traffic to these, and nothing can listen on port 0.
_DEAD_PROXIES = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:0")


def refusal(what: str, source: ProviderSource) -> BermError:
    detail = f"{what} could act outside the sandbox. To let it, pass -sandbox-allow={source.type}."
    return failure("Not allowed in the sandbox", detail)


class Restricted(PluginProvider):
    """Serves only the harmless types of a plugin."""

    source: ProviderSource

    async def schema(self, mode: Mode, type: str) -> Schema | None:
        schema, harmless = await super().schema(mode, type), HARMLESS[self.source.type]
        if schema and harmless is not None and (mode, type) not in harmless:
            raise refusal(type, self.source)
        return schema


def confined_environment(login: Mapping[str, str]) -> dict[str, str]:
    return {**login, **_DEAD_PROXIES}


class ConfinedOpenStack(PluginProvider):
    """Its environment holds only the sandbox's login, and it never sees the provider block."""

    async def configure(self, config: Object) -> list[Diagnostic]:
        return await super().configure((await self.config_schema()).empty)

    async def validate(self, mode: Mode, type: str, config: Object) -> list[Diagnostic]:
        if mode == "managed" and not isinstance(config.get("image_source_url", Null()), Null):
            detail = "The Go OpenStack provider would download this, and here it may reach only the sandbox."
            return [error("Not allowed in the sandbox", detail, path=("image_source_url",))]
        return await super().validate(mode, type, config)
