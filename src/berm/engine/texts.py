"""Lets a provider keep and compare the texts that state holds only as hashes, unless they are sensitive."""

from typing import cast

from msgspec import structs

from berm.engine.objects import Known, stored_marks
from berm.engine.site import Arguments, Proposal, Site
from berm.provider.texts import TextChange, TextKeeper


def _keeper(site: Site) -> TextKeeper | None:
    is_keeper = issubclass(type(site.provider), TextKeeper)  # unlike isinstance, this is cached
    return cast(TextKeeper, site.provider) if is_keeper else None


def _sensitive(known: Known, arguments: Arguments) -> frozenset[str]:
    paths = [path for path, _ in arguments.marks + stored_marks(known.stored)]
    return frozenset(str(path[0]) for path in paths) if all(paths) else frozenset(arguments.config)


def with_texts(site: Site, known: Known, arguments: Arguments) -> Known:
    if (keeper := _keeper(site)) is None:
        return known
    kept = keeper.keep_texts(site.node.resource.type, known.instance, arguments.config, _sensitive(known, arguments))
    return (
        known
        if kept is known.instance
        else Known(structs.replace(known.stored, private=kept.private), kept, known.value)
    )


def text_changes(site: Site, prior: Known, arguments: Arguments, proposal: Proposal) -> tuple[TextChange, ...]:
    if (keeper := _keeper(site)) is None or proposal.action == "no-op":
        return ()
    type, sensitive = site.node.resource.type, _sensitive(prior, arguments)
    return keeper.compare_texts(type, prior.instance, proposal.config, sensitive)
