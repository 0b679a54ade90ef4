"""The bodies that a provider defines: which of their items are arguments, and which are blocks."""

from berm.hcl import is_identifier
from berm.schema import BlockSchema, Nested
from berm.upgrade.expressions import Expressions
from berm.upgrade.kinds import MAP, SEQUENCE, STRING
from berm.upgrade.page import Depth, Entry, Page
from berm.upgrade.prototype import SUCCESSORS, argument_name
from berm.upgrade.syntax import Item, List, Node, Object
from berm.values import CollectionType, MapType, ObjectType

# Where berm has no schema: the arguments that are maps, by the start of the type's name.
_MAPS = {
    "aws_": ("tags", "volume_tags", "variables"),
    "azurerm_": ("tags", "app_settings"),
    "external": ("query",),
    "google_": ("labels",),
    "local-exec": ("environment",),
    "null_": ("inputs", "triggers"),
    "openstack_": ("metadata", "value_specs", "properties", "extra_specs", "labels"),
    "random_": ("keepers",),
    "template_": ("vars",),
}
_BLOCKS = ("timeouts", "dynamic", "content")


class Arguments:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._expressions = Expressions(page)
        self._asked: set[str] = set()

    def entry(self, item: Item, schema: BlockSchema | None, owner: str) -> Entry:
        """`owner` is the resource's type as written, followed by the blocks around the item."""
        page, path = self._page, f"{owner}.{item.name}"
        name = argument_name(owner, item.name, retired_too=page.depth == Depth.MEANING)
        if path in SUCCESSORS:
            page.ask(item.keys[0], "Argument without a direct successor", f"Replace it with {SUCCESSORS[path]}.")
        if path == "openstack_compute.networks":
            return self._networks(item)
        if schema and name in schema.blocks:
            return self._blocks(item, name, schema.blocks[name], path)
        if schema and name in schema.attributes:
            type = schema.attributes[name].type
            of_objects = isinstance(type, CollectionType) and isinstance(type.element, ObjectType)
            if item.assigned or not of_objects or isinstance(type, MapType):
                return self._expressions.argument(item, name, type)
        elif (not isinstance(item.value, Object) and not _objects(item.value)) or _is_map(item, owner):
            return self._expressions.argument(item, name)
        elif name not in _BLOCKS and not schema and page.depth == Depth.MEANING and path not in self._asked:
            self._asked.add(path)
            detail = f'berm has no schema for {path}, so it stays as written. A map needs "=", and a block has none.'
            page.ask(item.keys[0], "Map or block", detail)
        if item.assigned and (name != "timeouts" or not isinstance(item.value, Object)):
            return self._expressions.argument(item, name)
        return self.block(item, name, None, path)

    def block(self, item: Item, name: str, schema: BlockSchema | None, path: str) -> Entry:
        assert isinstance(item.value, Object)
        labels = [self._page.written(key) for key in item.keys[1:]]
        return Entry(self._page.head(item, [name, *labels], assign=False), self._body(item.value, schema, path))

    def _body(self, node: Object, schema: BlockSchema | None, path: str) -> str:
        return self._page.lay_out(node, [self.entry(item, schema, path) for item in node.items], block=True)

    def _blocks(self, item: Item, name: str, nested: Nested, path: str) -> Entry:
        if isinstance(item.value, Object):
            return self.block(item, name, nested.block, path)
        elements = item.value.elements if isinstance(item.value, List) else [item.value]
        texts = []
        for element in elements:
            if isinstance(element, Object):
                texts.append(f"{name} {self._outdented(item, element, self._body(element, nested.block, path))}")
                continue
            settable = [key for key, attribute in nested.block.attributes.items() if not attribute.read_only]
            if nested.block.blocks:
                detail = f"Add a dynamic block for each of these that it sets: {', '.join(nested.block.blocks)}."
                self._page.ask(element, "Blocks inside a computed block", detail)
            lines = {key: f'lookup({name}.value, "{key}", null)' for key in settable}
            texts.append(self._dynamic(item, name, element, lines))
        return self._several(item, elements, texts)

    def _networks(self, item: Item) -> Entry:
        page = self._page
        elements = item.value.elements if isinstance(item.value, List) else [item.value]
        texts = [
            f"network {{{page.line_break(item, 1)}uuid = {self._expressions.value(element)}{page.line_break(item)}}}"
            if page.kinds(element) == STRING and element is not item.value
            else self._dynamic(item, "network", element, {"uuid": "network.value"})
            for element in elements
        ]
        return self._several(item, elements, texts)

    def _dynamic(self, item: Item, name: str, element: Node, arguments: dict[str, str]) -> str:
        page, each = self._page, self._expressions.value(element)
        if not page.kinds(element) <= SEQUENCE:
            each = f"[{each}]" if page.kinds(element) == MAP else f"flatten([{each}])"
        width = max(map(len, arguments), default=0)
        lines = [(1, f"for_each = {each}"), (1, "content {")]
        lines += [*((2, f"{key:<{width}} = {value}") for key, value in arguments.items()), (1, "}"), (0, "}")]
        return f'dynamic "{name}" {{' + "".join(page.line_break(item, depth) + line for depth, line in lines)

    def _several(self, item: Item, elements: list[Node], texts: list[str]) -> Entry:
        """Blocks in place of a list. Each keeps the comments that came before it."""
        page = self._page
        starts = [item.keys[-1].end, *(element.end for element in elements)]
        lines = [
            page.comments(start, element.start, item) + text
            for start, element, text in zip(starts, elements, texts, strict=False)
        ]
        last = page.comments(starts[-1], item.end, item).rstrip()
        return Entry(page.line_break(item).join(filter(None, [*lines, last])))

    def _outdented(self, item: Item, element: Node, text: str) -> str:
        if "<<" in text:  # a heredoc's lines are its value
            return text
        return text.replace(self._page.line_break(element), self._page.line_break(item))


def _objects(node: Node) -> bool:
    return isinstance(node, List) and any(isinstance(element, Object) for element in node.elements)


def _is_map(item: Item, owner: str) -> bool:
    if any(owner.startswith(start) and item.name in names for start, names in _MAPS.items()):
        return True
    return not item.labels and not all(is_identifier(each.name) for each in item.items)
