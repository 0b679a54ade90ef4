"""What a module tells a provider about itself, in a `provider_meta` block."""

from berm.addresses import ProviderSource
from berm.config import provider_source
from berm.config.model import Module
from berm.diagnostics import failure
from berm.engine.runtime import ProviderPool
from berm.hcl import Context
from berm.hcl.constants import NoScope
from berm.provider.protocol import MetaTaker
from berm.schema import Decoder
from berm.values import Object


def provider_meta(module: Module, source: ProviderSource, providers: ProviderPool) -> Object | None:
    identify = providers.catalog.identify
    for name, body in module.provider_metas.items():
        if identify(provider_source(module, name)) == identify(source):
            provider = providers.unconfigured(source)
            schema = provider.meta_schema() if isinstance(provider, MetaTaker) else None
            if schema is None:
                detail = f'The provider "{name}" takes no provider_meta block.'
                raise failure("Provider doesn't support provider_meta", detail, body.range)
            meta = Decoder(body, schema).evaluate(Context(NoScope()))
            assert isinstance(meta, Object)
            return meta
    return None
