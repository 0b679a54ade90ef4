"""The page's sections, in reading order."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from berm.engine.plan import Plan
from berm.state.model import Slot
from berm.views.change_text import ChangeWriter
from berm.views.digest import LARGE, Digest, Group
from berm.views.page.markup import Markup, coloured, tag
from berm.views.page.picture import Picture
from berm.views.page.topology import Topology
from berm.views.plan_parts import DRIFT, caveats, headline, losses, output_changes, planned_bodies, relevant_drift
from berm.views.style import Style

_STYLE = Style(color=True)
_FEW = 8  # changes, up to which all start unfolded
_KEY = "Thick border: loses data · Dashed: attached, detached or not certain · Click a change for its diff"


def plan_html(plan: Plan) -> str:
    style, script = (Markup(files(__package__).joinpath(name).read_text("utf-8")) for name in ("page.css", "page.js"))
    # The browser loads nothing, and runs nothing but these two.
    policy = f"default-src 'none'; style-src {_hashed(style)}; script-src {_hashed(script)}"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", headline(plan)),
        tag("style", style),
    )
    body = tag("body", *_Page(plan).sections(), tag("script", script))
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


def _hashed(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _section(id: str, title: str, *children: str, class_: str | None = None) -> Markup:
    return tag("section", tag("h2", title), *children, id=id, class_=class_)


def _badge(fate: str) -> Markup:
    return tag("span", fate, class_="badge", data_fate=fate)


def _remarks(group: Group) -> list[Markup]:
    return [tag("span", group.cause, class_="cause"), tag("strong", group.warning, class_="red")]


class _Page:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._writer = ChangeWriter(plan, _STYLE, show_sensitive=False)
        self._diffs: dict[Slot, Markup] = {}
        digest = Digest()
        for change, body in planned_bodies(plan):
            digest.add(change, body)
            self._diffs[change.slot] = coloured(self._writer.write(change, body))
        self._groups = digest.groups(worst_first=True)
        self._anchors = {slot: f"c{number}" for number, slot in enumerate(self._diffs)}

    def sections(self) -> Iterator[Markup]:
        plan = self._plan
        yield self._header()
        for number, (title, found) in enumerate(losses(plan.changes)):
            lost: dict[Slot, list[Markup]] = {}
            for change, loss in found:
                lost.setdefault(change.slot, []).append(tag("div", loss))
            items = (tag("li", tag("a", str(slot), href=f"#{self._anchors[slot]}"), *lost[slot]) for slot in lost)
            yield _section(f"losses{number}", f"{title} ({len(found)})", tag("ul", *items), class_="losses")
        if len(self._diffs) >= LARGE:
            yield _section("digest", "At a glance", tag("div", *self._digest(), class_="card"))
        if svg := Picture(Topology(plan), self._anchors).svg():
            badges = map(_badge, ("create", "update", "replace", "destroy", "keep"))
            legend = tag("p", *badges, tag("span", _KEY, class_="gray"), class_="legend")
            yield _section("picture", "Networks and servers", legend, tag("div", svg, class_="card"))
        if self._groups:
            yield _section("changes", "Changes", self._toolbar(), tag("div", *self._entries(), class_="card"))
        if outputs := output_changes(plan.outputs, _STYLE, False):
            yield _section("outputs", "Changes to outputs", tag("div", coloured(outputs), class_="card"))
        if drift := "".join(self._writer.write(change, body, is_drift=True) for change, body in relevant_drift(plan)):
            yield _section("drift", DRIFT, tag("div", coloured(drift), class_="card"))

    def _header(self) -> Markup:
        plan = self._plan
        unchanged = sum(change.is_empty for change in plan.changes)
        facts = f"berm · workspace {plan.workspace} · planned {plan.timestamp} · {unchanged} unchanged"
        title = tag("h1", headline(plan), class_="red" if plan.errored else None)
        return tag("header", tag("p", facts), title, *(tag("p", caveat) for caveat in caveats(plan)))

    def _digest(self) -> Iterator[Markup]:
        for number, group in enumerate(self._groups):
            count = tag("b", str(len(group.changes)))
            subject = tag("code", group.subject)
            yield tag("a", count, _badge(group.fate), subject, *_remarks(group), href="#changes", data_group=number)

    def _toolbar(self) -> Markup:
        counts: Counter[str] = Counter()
        for group in self._groups:
            counts[group.fate] += len(group.changes)
        return tag(
            "form",
            tag("input", type="search", placeholder="Search addresses and values  ( / )", aria_label="Search"),
            *(tag("button", f"{count} {fate}", type="button", data_fate=fate) for fate, count in counts.items()),
            tag("button", "Unfold", type="button", id="fold"),
            tag("button", "Show all", type="reset"),
            tag("span", id="count", role="status"),
            hidden="",
        )

    def _entries(self) -> Iterator[Markup]:
        for number, group in enumerate(self._groups):
            for change in group.changes:
                yield tag(
                    "details",
                    tag("summary", _badge(group.fate), tag("code", str(change.slot)), *_remarks(group)),
                    *(tag("p", loss, class_="red") for loss in change.losses),
                    self._diffs[change.slot],
                    id=self._anchors[change.slot],
                    data_kind=group.fate,
                    data_group=number,
                    open="" if len(self._diffs) <= _FEW else None,
                )
