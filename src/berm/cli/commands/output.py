from berm.cli.flags import MESSAGES, SHOW_SENSITIVE, STATE, VARIABLES, Flag, UsageError
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import did_you_mean, failure, warning
from berm.state.model import StoredOutput
from berm.values import STRING, Null, Primitive, convert, to_plain, type_of


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    names = arguments.expect(1 if arguments["raw"] else 0, 1)
    if arguments["raw"] and arguments["json"]:
        raise UsageError("The -raw and -json options are mutually exclusive.")
    outputs = invocation.workspace.state().outputs
    if names:
        _show_one(invocation, names[0], outputs)
    elif arguments["json"]:
        from berm.views.state_json import outputs_json

        invocation.print_json(outputs_json(outputs), indent=2)
    elif outputs:
        from berm.views.state_text import format_outputs

        invocation.print(format_outputs(outputs, show_sensitive=arguments["show-sensitive"]).rstrip("\n"))
    else:
        invocation.reporter.diagnostics([warning("No outputs found", "The state has none. Declare one, then apply.")])
    return 0


def _show_one(invocation: Invocation, name: str, outputs: dict[str, StoredOutput]) -> None:
    if name not in outputs:
        hint = did_you_mean(name, outputs) or " An output reaches the state when it is applied, unless it is null."
        raise failure(f'Output "{name}" not found', f"The state has no such output.{hint}")
    value = outputs[name].value
    if invocation.arguments["json"]:
        invocation.print_json(to_plain(value))
    elif invocation.arguments["raw"]:
        if isinstance(value, Null) or not isinstance(type_of(value), Primitive):
            detail = f'-raw prints only strings, numbers and bools, but "{name}" is {type_of(value)}. Use -json.'
            raise failure("Unsupported value for raw output", detail)
        invocation.print(str(convert(value, STRING)), end="")
    else:
        from berm.functions.display import format_value
        from berm.views.style import printable

        invocation.print(printable(format_value(value)))


COMMAND = Command(
    run,
    "[options] [NAME]",
    "Shows the root module's outputs from the state. One that is asked for by name is shown even if sensitive.",
    (
        Flag("json", "Print JSON. It includes sensitive values."),
        Flag("raw", "Print one string, number or bool as it is."),
        STATE,
        SHOW_SENSITIVE,
        *VARIABLES,
        *MESSAGES,
    ),
)
