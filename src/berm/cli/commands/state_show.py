from berm.api.surgery import no_instance, required
from berm.cli.flags import SHOW_SENSITIVE, STATE, VARIABLES
from berm.cli.invocation import Command, Invocation
from berm.config import parse_instance_address
from berm.diagnostics import BermError
from berm.state.model import Slot
from berm.views.state_text import format_object


def run(invocation: Invocation) -> int:
    slot = Slot(parse_instance_address(invocation.arguments.expect(1, 1)[0]))
    state = required(invocation.workspace.state())
    if slot not in state.objects:
        raise BermError(no_instance(state, slot.address))
    with invocation.session() as session:
        decoded = session.decode(state, [slot])
    text = format_object(decoded, slot, invocation.style, show_sensitive=invocation.arguments["show-sensitive"])
    invocation.print(text, end="")
    return 0


COMMAND = Command(
    run, "[options] ADDRESS", "Shows one resource instance as the state has it.", (SHOW_SENSITIVE, STATE, *VARIABLES)
)
