"""The options that `plan`, `apply`, `destroy` and `refresh` share."""

from berm.addresses import Target
from berm.cli.flags import INPUT, LOCKING, MESSAGES, PARALLELISM, SHOW_SENSITIVE, STATE, VARIABLES, Flag, one_of
from berm.cli.invocation import Invocation
from berm.config import parse_instance_address, parse_target
from berm.diagnostics import Diagnostic, failure
from berm.engine.plan import PlanMode, PlanOptions
from berm.hcl import read_source

DESTROY = Flag("destroy", "Plan to destroy all that the state holds.")
SCOPE = (
    Flag("target", "Cover only this module or resource, and what it depends on. Repeatable.", "ADDRESS"),
    Flag("target-file", "Like -target, with an address on each line of a file.", "PATH"),
    Flag("exclude", "Leave out this module or resource, and what depends on it. Repeatable.", "ADDRESS"),
    Flag("exclude-file", "Like -exclude, with an address on each line of a file.", "PATH"),
)
MODES = (
    DESTROY,
    Flag("refresh-only", "Only bring the state and outputs up to date with the cloud."),
    Flag("refresh", "Trust the state instead of reading each object from the cloud.", default=True),
    Flag("preflight", "Skip checking names, addresses and quotas against the cloud.", default=True),
    Flag("replace", "Replace this instance even if it need not be. Repeatable.", "ADDRESS"),
)
_HIDDEN_DEPRECATIONS = {"module:all": (), "module:local": ("downloaded",), "module:none": ("downloaded", "local")}
RUNNING = (
    *VARIABLES,
    INPUT,
    *LOCKING,
    PARALLELISM,
    STATE,
    Flag("json", "Print a stream of JSON events."),
    Flag("concise", "Leave out progress lines."),
    Flag(
        "deprecation",
        'Warn about the deprecated variables and outputs of "all" modules, of "local" ones, or of "none".',
        "module:WHICH",
        "module:all",
        one_of(*_HIDDEN_DEPRECATIONS),
    ),
    SHOW_SENSITIVE,
    *MESSAGES,
)


def plan_options(invocation: Invocation, mode: PlanMode = "normal") -> PlanOptions:
    arguments = invocation.arguments
    destroy = mode == "destroy" or arguments.get("destroy")
    refresh_only = mode == "refresh-only" or arguments.get("refresh-only")
    refresh = arguments.get("refresh", True)
    replace = tuple(map(parse_instance_address, arguments.all("replace")))
    targets, excludes = _addresses(invocation, "target"), _addresses(invocation, "exclude")
    if destroy and refresh_only:
        raise failure(
            "Incompatible plan mode options", "The -destroy and -refresh-only options are mutually exclusive."
        )
    if refresh_only and not refresh:
        raise failure("Incompatible refresh options", "-refresh-only with -refresh=false would leave nothing to do.")
    return PlanOptions(
        mode="destroy" if destroy else "refresh-only" if refresh_only else "normal",
        refresh=refresh,
        targets=targets,
        excludes=excludes,
        replace=replace,
        checks=arguments.get("preflight", True),
        generate_config=bool(arguments.get("generate-config-out")),
    )


def report(invocation: Invocation, diagnostics: list[Diagnostic]) -> None:
    hidden = _HIDDEN_DEPRECATIONS[invocation.arguments["deprecation"]]
    invocation.reporter.diagnostics([each for each in diagnostics if each.deprecation not in hidden])


def _addresses(invocation: Invocation, flag: str) -> tuple[Target, ...]:
    texts = invocation.arguments.all(flag)
    for name in invocation.arguments.all(f"{flag}-file"):
        lines = [line.strip() for line in read_source(invocation.directory / name, name).lines]
        listed = [line for line in lines if line and not line.startswith("#")]
        if not listed and flag == "target":  # no target at all would mean everything
            raise failure("Invalid -target-file", f"{name} lists no address.")
        texts += listed
    return tuple(map(parse_target, texts))
