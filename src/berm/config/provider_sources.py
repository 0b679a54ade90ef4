"""Where providers come from: `host/namespace/type`."""

import re
from functools import cache

from berm.addresses import BUILTIN_PROVIDER, DEFAULT_REGISTRY, ProviderSource
from berm.config.model import Module
from berm.diagnostics import failure
from berm.values import quote

DEFAULT_NAMESPACE = "hashicorp"
LEGACY_NAMESPACE = "-"
PART_RULE = "may hold only letters, digits and single dashes between them"

_PART = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
_HOST = re.compile(r"[^\W_]+(?:(?:\.|-+)[^\W_]+)*(?::[0-9]{1,5})?")


def is_provider_part(text: str) -> bool:
    """Whether this can be a namespace, a type or a local name."""
    return bool(_PART.fullmatch(text))


def provider_source(module: Module, local_name: str) -> ProviderSource:
    requirement = module.requirements.get(local_name)
    return requirement.source if requirement else implied_source(local_name)


@cache
def implied_source(local_name: str) -> ProviderSource:
    """What a name means without a `source`."""
    if local_name == BUILTIN_PROVIDER.type:
        return BUILTIN_PROVIDER
    return ProviderSource(DEFAULT_REGISTRY, DEFAULT_NAMESPACE, local_name.lower())


def parse_provider_source(text: str) -> ProviderSource:
    parts = text.lower().split("/")
    if len(parts) > 3 or not all(parts):
        detail = f'A source has the form "[hostname/][namespace/]name", which {quote(text)} does not.'
        raise failure("Invalid provider source string", detail)
    host, namespace, type = [DEFAULT_REGISTRY, DEFAULT_NAMESPACE][: 3 - len(parts)] + parts
    if not is_provider_part(type):
        raise failure("Invalid provider type", f"The type in {quote(text)} {PART_RULE}.")
    if not is_provider_part(namespace) and namespace != LEGACY_NAMESPACE:
        raise failure("Invalid provider namespace", f"The namespace in {quote(text)} {PART_RULE}.")
    if not _HOST.fullmatch(host):
        raise failure("Invalid provider source hostname", f"{quote(text)} does not start with a valid host name.")
    if len(parts) > 1 and type.startswith("terraform-"):
        meant = "/".join([*parts[:-1], type.removeprefix("terraform-").removeprefix("provider-")])
        raise failure("Invalid provider type", f'A type cannot start with "terraform-". Did you mean "{meant}"?')
    return ProviderSource(host.removesuffix(":443"), namespace, type)
