"""Lets a provider keep and compare the texts that state holds only as hashes, unless they are sensitive."""

from typing import cast

from msgspec import structs

from berm.engine.objects import Known, stored_marks
from berm.engine.site import Arguments, Proposal, Site
from berm.provider.texts import Secrets, TextChange, TextKeeper


def _keeper(site: Site) -> TextKeeper | None:
    is_keeper = issubclass(type(site.provider), TextKeeper)  # unlike isinstance, this is cached
    return cast(TextKeeper, site.provider) if is_keeper else None


def _secrets(site: Site, known: Known, arguments: Arguments) -> Secrets:
    paths = [path for path, _ in arguments.marks + stored_marks(known.stored)]
    sensitive = frozenset(str(path[0]) for path in paths) if all(paths) else frozenset(arguments.config)
    return Secrets(sensitive, site.walk.suspects)


def with_texts(site: Site, known: Known, arguments: Arguments) -> Known:
    if (keeper := _keeper(site)) is None:
        return known
    secrets = _secrets(site, known, arguments)
    kept = keeper.keep_texts(site.node.resource.type, known.instance, arguments.config, secrets)
    return (
        known
        if kept is known.instance
        else Known(structs.replace(known.stored, private=kept.private), kept, known.value)
    )


def text_changes(site: Site, prior: Known, arguments: Arguments, proposal: Proposal) -> tuple[TextChange, ...]:
    if (keeper := _keeper(site)) is None or proposal.action == "no-op":
        return ()
    type, secrets = site.node.resource.type, _secrets(site, prior, arguments)
    return keeper.compare_texts(type, prior.instance, proposal.config, secrets)
