"""The blocks and arguments that belong to the language itself."""

import re
from collections.abc import Callable

from berm.config.versions import parse_version, parse_version_constraint
from berm.state.format3 import valid_name
from berm.upgrade.arguments import Arguments
from berm.upgrade.expressions import Expressions
from berm.upgrade.kinds import members_of
from berm.upgrade.modules import Address, address_of
from berm.upgrade.page import Depth, Entry, Page
from berm.upgrade.prototype import SERVER, SUCCESSORS
from berm.upgrade.references import unquoted_address, unquoted_path
from berm.upgrade.syntax import Item, List, Node, Object, String, plain_text
from berm.values import BOOL, NUMBER, STRING, list_of

_PROVISIONER_LISTS = dict.fromkeys(("inline", "scripts", "interpreter"), list_of(STRING))
_HOST = "host = self.access_ip_v4"


class Blocks:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._expressions = Expressions(page)
        self._literals = Expressions(page, interpolated=False)
        self._arguments = Arguments(page)

    def file(self) -> str:
        file = self._page.file
        rule = self._given if file.is_values else self._top_level
        return self._page.lay_out(file.body, [rule(item) for item in file.body.items], block=True)

    def _given(self, item: Item) -> Entry:
        page = self._page
        default = page.module.setting(("var", item.name), "default")
        if page.depth == Depth.MEANING and isinstance(default, Object) and isinstance(item.value, Object):
            given = {
                each.name for same in page.module.given[item.name] if isinstance(same, Object) for each in same.items
            }
            if lost := sorted({each.name for each in default.items} - given):
                detail = f"0.11 merged this map into the default, and today it replaces it. Add: {', '.join(lost)}."
                page.ask(item.keys[0], "Keys of the default are lost", detail)
        return self._literals.argument(item, page.module.new_address(("var", item.name))[1])

    def _block(self, item: Item, rule: Callable[[Item], Entry], labels: Address = (), added: str = "") -> Entry:
        page = self._page
        if not isinstance(item.value, Object):
            return self._expressions.argument(item, item.name)
        names = zip(item.keys[1:], labels or item.labels, strict=True)
        keys = [page.written(key) if key.name == name and "." not in name else f'"{name}"' for key, name in names]
        body = page.lay_out(item.value, [rule(each) for each in item.items], block=True, added=added)
        return Entry(page.head(item, [item.name, *keys], assign=False), body)

    def _as_written(self, item: Item) -> Entry:
        if item.assigned:
            return self._expressions.argument(item, item.name)
        return self._block(item, self._as_written)

    def _top_level(self, item: Item) -> Entry:
        page, address = self._page, address_of(item)
        page.resource = address if item.name in ("resource", "data") else None
        if not address:
            rules = {
                "locals": self._local,
                "terraform": self._setting,
                "provider": lambda each: self._provider(item, each),
            }
            return self._block(item, rules.get(item.name, self._as_written))
        labels = self._renamed(item.keys[-1], address)[-len(item.labels) :]
        if item.name == "variable":
            return self._block(item, lambda each: self._variable(address[1], each), labels)
        if item.name == "module":
            return self._block(item, lambda each: self._call(address[1], each), labels)
        if item.name == "output":
            return self._block(item, self._output, labels)
        if successor := SUCCESSORS.get(item.labels[0]):
            page.ask(item.keys[1], "Resource type without a direct successor", f"Replace it with {successor}.")
        remote = [each for each in item.items if each.name == "provisioner" and each.labels != ["local-exec"]]
        unconnected = not item.get("connection") and any(not each.get("connection") for each in remote)
        added = f"connection {{\n  {_HOST}\n}}" if unconnected and self._has_default_host(remote[0]) else ""
        return self._block(item, lambda each: self._resource(item, each), labels, added)

    def _renamed(self, key: Node, address: Address) -> Address:
        module = self._page.module
        new, wanted = module.new_address(address), module.wanted_address(address)
        if new != wanted:
            self._page.ask(key, "Name no longer valid", f"It cannot become {'.'.join(wanted)}, which is taken.")
        elif new != address and address[0] in ("var", "output"):
            detail = f'It is now "{new[1]}". Change any script, or other configuration, that uses "{address[1]}".'
            self._page.ask(key, "Renamed", detail)
        return new

    def _local(self, item: Item) -> Entry:
        return self._expressions.argument(item, self._renamed(item.keys[0], ("local", item.name))[1])

    def _setting(self, item: Item) -> Entry:
        if item.name == "required_version" and _ends_before_today(plain_text(item.value) or ""):
            return self._replaced(item, '">= 1.0"')
        if item.name == "backend":
            return self._block(item, self._as_written)
        return self._as_written(item)

    def _replaced(self, item: Item, value: str) -> Entry:
        return Entry(self._page.head(item, [item.name], assign=True), value, item.name)

    def _provider(self, block: Item, item: Item) -> Entry:
        if item.name == "alias" and (alias := plain_text(item.value)):
            return self._replaced(item, f'"{valid_name(alias)}"')
        name = "".join(block.labels[:1])
        return self._arguments.entry(item, self._page.inference.provider_schema(name), name)

    def _variable(self, name: str, item: Item) -> Entry:
        if item.name == "type" and (type := plain_text(item.value)) in ("string", "list", "map"):
            return self._replaced(item, "string" if type == "string" else self._collection_type(name, type))
        if item.name == "type":  # where list() and map() are no functions
            return self._replaced(item, self._page.written(item.value))
        if item.name in ("default", "description"):
            return self._literals.argument(item, item.name)
        return self._as_written(item)

    def _collection_type(self, variable: str, type: str) -> str:
        """The old types said nothing about their members, which did not even have to be alike."""
        members = [members_of(value) for _, value in self._page.module.values_of(variable)]
        found = [member for each in members for member in each or ()]
        if any(isinstance(member, (List, Object)) for member in found):
            return "any"
        computed = None in members or any(isinstance(member, String) and member.only for member in found)
        return f"{type}(string)" if found and not computed else f"{type}(any)"

    def _output(self, item: Item) -> Entry:
        if item.name == "depends_on":
            return self._depends_on(item)
        if item.name == "description":
            return self._literals.argument(item, item.name)
        return self._expressions.argument(item, item.name) if item.name == "value" else self._as_written(item)

    def _call(self, call: str, item: Item) -> Entry:
        page = self._page
        child, source = page.module.children.get(call), plain_text(item.value)
        if child and child.takes(item.name):
            return self._expressions.argument(item, child.new_address(("var", item.name))[1])
        if item.name == "source" and source and child and not source.startswith(("./", "../", ".\\", "..\\")):
            return self._replaced(item, f'"{source}/"' if source in (".", "..") else f'"./{source}"')
        if item.name == "source" and not child and page.depth == Depth.MEANING:
            detail = "Only local modules are upgraded. Choose a version of this one that is for 0.12 or later."
            page.ask(item.value, "Module from elsewhere", detail)
        if item.name == "count" and not child and page.depth == Depth.MEANING:
            page.ask(item.keys[0], "Count of a module", "This set a variable in 0.11. Today it repeats the module.")
        if item.name == "providers" and isinstance(item.value, Object):
            entries = [self._passed_provider(each) for each in item.items]
            return self._replaced(item, page.lay_out(item.value, entries, block=False))
        if item.name == "depends_on":
            return self._depends_on(item)
        if item.name == "lifecycle" and page.depth < Depth.MEANING:
            return self._as_written(item)
        return self._expressions.argument(item, item.name)

    def _passed_provider(self, item: Item) -> Entry:
        key = _provider_name(item.name) if self._page.depth >= Depth.STYLE else self._page.written(item.keys[0])
        return Entry(self._page.head(item, [key], assign=True), self._unquoted(item.value, _provider_name), key)

    def _unquoted(self, node: Node, rewrite: Callable[[str], str | None]) -> str:
        page, text = self._page, plain_text(node)
        if not isinstance(node, String) or (text is not None and page.depth < Depth.STYLE):
            return page.written(node)
        if text and (rewritten := rewrite(text)):
            return rewritten
        page.ask(node, "Not a plain name", "Write a fixed name here, without quotes or interpolation.")
        return page.written(node)

    def _names(self, item: Item, rewrite: Callable[[Node, str], str | None]) -> Entry:
        def name(node: Node) -> str:
            return self._unquoted(node, lambda text: rewrite(node, text))

        if isinstance(item.value, List):
            return self._replaced(item, self._page.splice(item.value, [(e, name(e)) for e in item.value.elements]))
        return self._as_written(item)

    def _depends_on(self, item: Item) -> Entry:
        return self._names(item, lambda _, text: unquoted_address(self._page, text))

    def _resource(self, block: Item, item: Item) -> Entry:
        page = self._page
        assert page.resource
        if item.name == "count":
            return self._expressions.argument(item, item.name, NUMBER)
        if item.name == "depends_on":
            return self._depends_on(item)
        if item.name == "provider":
            return self._replaced(item, self._unquoted(item.value, _provider_name))
        if item.name == "lifecycle":
            return self._block(item, self._lifecycle)
        if item.name == "for_each":
            return self._as_written(item)
        if item.name not in ("provisioner", "connection"):
            return self._arguments.entry(item, page.inference.schema(page.module, page.resource), block.labels[0])
        page.in_provisioner, page.at_destroy = True, plain_text(item.get("when")) == "destroy"
        if item.name == "connection":
            entry = self._connection(item, None)
        else:
            entry = self._block(item, lambda each: self._provisioner(block, item, each))
        page.in_provisioner = page.at_destroy = False
        return entry

    def _lifecycle(self, item: Item) -> Entry:
        page = self._page
        if item.name in ("create_before_destroy", "prevent_destroy"):
            return self._expressions.argument(item, item.name, BOOL)
        if item.name != "ignore_changes":
            return self._as_written(item)
        if isinstance(item.value, List) and "*" in map(plain_text, item.value.elements):
            entry = self._replaced(item, "all")
            return Entry(page.comments_around(item.value, item.value.elements) + entry.head, entry.value, entry.name)
        return self._names(item, lambda node, text: unquoted_path(page, node, text))

    def _provisioner(self, resource: Item, block: Item, item: Item) -> Entry:
        if item.name in ("when", "on_failure"):
            return self._replaced(item, self._unquoted(item.value, lambda text: text if text.isalpha() else None))
        if item.name == "connection":
            return self._connection(item, resource.get("connection"))
        if item.name in _PROVISIONER_LISTS:
            return self._expressions.argument(item, item.name, _PROVISIONER_LISTS[item.name])
        return self._arguments.entry(item, None, "".join(block.labels))

    def _connection(self, item: Item, inherited: Node | None) -> Entry:
        lacks_host = not item.get("host") and not inherited
        return self._block(item, self._as_written, added=_HOST if lacks_host and self._has_default_host(item) else "")

    def _has_default_host(self, item: Item) -> bool:
        """In 0.11 a resource told its provisioners where to connect."""
        page = self._page
        assert page.resource
        if page.depth < Depth.MEANING:
            return False
        if page.module.new_address(page.resource)[0] == SERVER:
            return True
        page.ask(
            item.keys[0], "Connection without a host", 'There is no default now: set "host" in a connection block.'
        )
        return False


def _provider_name(text: str) -> str:
    return ".".join(map(valid_name, text.split(".")))


def _ends_before_today(constraint: str) -> bool:
    """Whether it allows some version before 0.12, and not today's."""
    try:
        allows = parse_version_constraint(constraint).allows
        named = re.findall(r"\b0\.(?:[0-9]|1[01])\.[0-9]+\b", constraint)
        old = [*named, *(f"0.{minor}.99" for minor in range(12)), "0.11.0"]
        return not allows(parse_version("1.11.0")) and any(allows(parse_version(version)) for version in old)
    except ValueError:
        return False
