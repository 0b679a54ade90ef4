"""State as `show`, `state show` and `output` print it."""

from collections.abc import Iterator

from berm.engine.plan import DecodedState
from berm.functions.display import format_value
from berm.schema import with_concealed_marked
from berm.state.model import Slot, StoredOutput
from berm.values import NO_MARKS, SENSITIVE, mark, type_of, unmark_deep
from berm.values.secrecy import with_echoes_marked
from berm.views.change_text import block_header
from berm.views.diff.compare import compare
from berm.views.diff.writer import Writer
from berm.views.module_tree import ModuleTree
from berm.views.style import Style, printable


def format_state(decoded: DecodedState, style: Style, *, show_sensitive: bool = False) -> str:
    if not decoded.values and not decoded.state.outputs:
        return "The state file is empty. No resources are represented.\n"
    printer = _Printer(decoded, style, show_sensitive)
    objects = "".join(printer.module(ModuleTree((slot.address.module, slot) for slot in decoded.values), first=True))
    outputs = "".join(printer.output(name, output) for name, output in sorted(decoded.state.outputs.items()))
    return f"{objects}\n\nOutputs:\n\n{outputs}" if outputs else objects


def format_object(decoded: DecodedState, slot: Slot, style: Style, *, show_sensitive: bool = False) -> str:
    return _Printer(decoded, style, show_sensitive).object(slot)


def format_outputs(outputs: dict[str, StoredOutput], *, show_sensitive: bool = False) -> str:
    def shown(output: StoredOutput) -> str:
        if show_sensitive:
            return format_value(unmark_deep(output.value)[0])
        return "<sensitive>" if output.sensitive else format_value(output.value)

    return printable("".join(f"{name} = {shown(output)}\n" for name, output in sorted(outputs.items())))


class _Printer:
    def __init__(self, decoded: DecodedState, style: Style, show_sensitive: bool) -> None:
        self._decoded = decoded
        self._writer = Writer(style, show_sensitive=show_sensitive, symbols=False)

    def module(self, tree: ModuleTree[Slot], first: bool) -> Iterator[str]:
        if tree.items:
            yield "" if first else "\n\n"
            yield "\n".join(map(self.object, tree.items))
        for _, child in tree.children():
            yield from self.module(child, first and not tree.items)

    def object(self, slot: Slot) -> str:
        stored = self._decoded.state.objects[slot]
        block = self._decoded.schemas.of(stored.provider, slot.address).block
        value = with_echoes_marked(with_concealed_marked(block, self._decoded.values[slot]))
        remark = f" (deposed object {slot.deposed})" if slot.deposed else " (tainted)" if stored.tainted else ""
        body = self._writer.write(compare(value, value, block), full=True)
        return f"# {slot.address}:{remark}\n{block_header(slot.address.resource)} {body}\n"

    def output(self, name: str, output: StoredOutput) -> str:
        value = mark(output.value, SENSITIVE if output.sensitive else NO_MARKS)
        return f"{printable(name)} = {self._writer.write(compare(value, value, type_of(value)), full=True)}\n"
