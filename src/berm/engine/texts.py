"""Lets a provider keep and compare the texts that state holds only as hashes, unless they are sensitive."""

from typing import cast

from msgspec import structs

from berm.engine.objects import Known, stored_marks
from berm.engine.site import Arguments, Proposal, Site
from berm.provider.texts import TextChange, TextKeeper, Texts
from berm.values import MarkedPaths, Object


def _keeper(site: Site) -> TextKeeper | None:
    keeper = cast(TextKeeper, site.provider)
    is_keeper = issubclass(type(keeper), TextKeeper)  # unlike isinstance, this is cached
    return keeper if is_keeper and keeper.keeps_texts(site.node.resource.type) else None


def _texts(site: Site, known: Known, config: Object, marks: MarkedPaths) -> Texts:
    paths = [path for path, _ in marks + stored_marks(known.stored)]
    sensitive = frozenset(str(path[0]) for path in paths) if all(paths) else frozenset(config)
    return Texts(site.node.resource.type, known.instance, config, sensitive, site.walk.suspects)


def texts_due(site: Site, known: Known, arguments: Arguments) -> bool:
    keeper = _keeper(site)
    return keeper is not None and keeper.texts_due(_texts(site, known, arguments.config, arguments.marks))


async def with_texts(site: Site, known: Known, arguments: Arguments) -> Known:
    if (keeper := _keeper(site)) is None:
        return known
    kept = await keeper.keep_texts(_texts(site, known, arguments.config, arguments.marks))
    return Known(structs.replace(known.stored, private=kept.private), kept, known.value)


async def text_changes(
    site: Site, prior: Known, arguments: Arguments, proposal: Proposal, *, offline: bool
) -> tuple[TextChange, ...]:
    if proposal.action == "no-op" or (keeper := _keeper(site)) is None:
        return ()
    return await keeper.compare_texts(_texts(site, prior, proposal.config, arguments.marks), offline=offline)
