"""Output values as `output` and `apply` print them. Apart from `state_text`, since they need no schema."""

from berm.functions.display import format_value
from berm.state.model import StoredOutput
from berm.values import unmark_deep
from berm.views.style import printable


def format_outputs(outputs: dict[str, StoredOutput], *, show_sensitive: bool = False) -> str:
    def shown(output: StoredOutput) -> str:
        if show_sensitive:
            return format_value(unmark_deep(output.value)[0])
        return "<sensitive>" if output.sensitive else format_value(output.value)

    return printable("".join(f"{name} = {shown(output)}\n" for name, output in sorted(outputs.items())))
