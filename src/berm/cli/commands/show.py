from pathlib import Path

from berm.api.saved_plans import load_plan
from berm.api.session import Session
from berm.api.surgery import exists
from berm.cli.flags import MESSAGES, SHOW_SENSITIVE, VARIABLES, Flag, UsageError
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import failure
from berm.engine.planfile import is_plan
from berm.state.files import reporting
from berm.state.model import State


def run(invocation: Invocation) -> int:
    arguments = invocation.arguments
    names = arguments.expect(0, 1) + arguments.all("plan")
    if len(names) + arguments["state"] + arguments["config"] + bool(arguments["module"]) > 1:
        raise UsageError("Choose one of -state, -plan, -config, -module and a file name.")
    if (arguments["config"] or arguments["module"]) and not arguments["json"]:
        raise UsageError("-config and -module need -json.")
    form = "-html" if arguments["html"] else "-markdown" if arguments["markdown"] else ""
    if arguments["html"] + arguments["markdown"] + arguments["json"] > 1:
        raise UsageError("Choose one of -html, -markdown and -json.")
    if form and not names:
        raise UsageError(f'{form} needs a saved plan. Make one with "berm plan -out=FILE".')
    if form and arguments["show-sensitive"]:
        raise UsageError(f"{form} is for sharing, so it never shows sensitive values. Leave out -show-sensitive.")
    if arguments["module"]:
        from berm.config import load_module
        from berm.views.module_json import module_json

        invocation.print_json(module_json(load_module(invocation.directory, arguments["module"])))
        return 0
    if arguments["config"]:
        return _show_config(invocation)
    path: Path | None = invocation.directory / names[0] if names else None
    with invocation.session() as session:
        if path is None:
            _show_state(invocation, session, invocation.workspace.state())
            return 0
        with reporting("Failed to read the given file as a state or plan file"), path.open("rb") as file:
            start = file.read(64)
        if form or arguments["plan"] or is_plan(start):
            _show_plan(invocation, session, path)
        else:
            _show_state(invocation, session, invocation.workspace.stores.store_at(path).read())
    return 0


def _show_config(invocation: Invocation) -> int:
    from berm.views.config_json import config_json

    config = invocation.workspace.load()
    if not config.sources:
        raise failure("No configuration files", f"There is no .tf file in {invocation.directory}.")
    with invocation.session() as session:
        invocation.print_json(config_json(config.root, session.link(config).schemas))
    return 0


def _show_plan(invocation: Invocation, session: Session, path: Path) -> None:
    plan = load_plan(session, path, "configuration" if invocation.arguments["json"] else "changes")
    if invocation.arguments["json"]:
        from berm.views.plan_json import plan_json

        invocation.print_json(plan_json(plan, session.decode(plan.prior_state)))
    elif invocation.arguments["html"]:
        from berm.views.page.document import plan_html

        invocation.print(plan_html(plan), end="")
    elif invocation.arguments["markdown"]:
        from berm.views.markdown import plan_markdown

        invocation.print(plan_markdown(plan), end="")
    else:
        invocation.reporter.plan(plan)


def _show_state(invocation: Invocation, session: Session, state: State) -> None:
    decoded = session.decode(state)
    if invocation.arguments["json"]:
        from berm.views.state_json import state_json

        invocation.print_json(state_json(decoded))
    elif not exists(state):
        invocation.print("No state.")
    else:
        from berm.views.state_text import format_state

        text = format_state(decoded, invocation.style, show_sensitive=invocation.arguments["show-sensitive"])
        invocation.print(text, end="")


COMMAND = Command(
    run,
    "[options] [FILE]",
    "Shows a saved plan, a state file, the configuration, or else the current state.",
    (
        Flag("json", "Print JSON. It includes sensitive values."),
        Flag("html", "Print a saved plan as one web page, with a picture and searchable diffs."),
        Flag("markdown", "Print a saved plan as a comment for a pull request."),
        Flag("plan", "Show this saved plan.", "PATH", None),
        Flag("state", "Show the current state, which is the default."),
        Flag("config", "Show the configuration. Needs -json."),
        Flag("module", "Show the outline of this one module, which needs no init. Needs -json.", "DIR", None),
        SHOW_SENSITIVE,
        *MESSAGES,
        *VARIABLES,
    ),
)
