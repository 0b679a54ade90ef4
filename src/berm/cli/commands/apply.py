from berm.api.saved_plans import load_plan
from berm.cli.flags import BACKUP, STATE_OUT, Flag, UsageError
from berm.cli.invocation import Command, Invocation
from berm.cli.planning import MODES, RUNNING, SCOPE, plan_options, report
from berm.diagnostics import failure, has_errors
from berm.engine.plan import Plan, PlanMode

FLAGS = (Flag("auto-approve", "Do not ask before making the changes."), *MODES, *SCOPE, *RUNNING, STATE_OUT, BACKUP)

_QUESTIONS = {
    "normal": "Do you want to perform these actions{}?\n  berm will perform the actions described above.\n"
    "  Only 'yes' will be accepted to approve.",
    "destroy": "Do you really want to destroy all resources{}?\n  berm will destroy all that is shown above.\n"
    "  There is no undo. Only 'yes' will be accepted to confirm.",
    "refresh-only": "Would you like to update the state{} to reflect these detected changes?\n"
    "  berm will change nothing in the cloud.\n  Only 'yes' will be accepted to confirm.",
}


def run(invocation: Invocation, mode: PlanMode = "normal") -> int:
    arguments = invocation.arguments
    saved = arguments.expect(0, 1 if mode == "normal" else 0)
    invocation.stream_json_if_asked()
    reporter = invocation.reporter
    for flag in (*MODES, *SCOPE) if saved else ():
        if arguments.all(flag.name) and flag.name not in ("refresh", "destroy"):
            raise UsageError(f"-{flag.name} shapes a plan, so it cannot be used with a saved one.")
    if arguments["json"] and not (saved or arguments["auto-approve"]):
        raise failure("Plan file or auto-approve required", "With -json, berm cannot ask for approval.")
    with invocation.session("OperationTypeApply") as session:
        if saved:
            plan = load_plan(session, invocation.directory / saved[0])
            if arguments["destroy"] and plan.options.mode != "destroy":
                raise UsageError(f"{saved[0]} is not a plan to destroy.")
            reporter.saved_plan(plan)
        else:
            plan = session.plan(plan_options(invocation, mode))
            reporter.plan(plan)
            report(invocation, plan.diagnostics)
            if plan.errored:
                return 1
            if plan.has_changes and not arguments["auto-approve"] and not _approved(invocation, plan):
                reporter.message("Destroy cancelled." if plan.options.mode == "destroy" else "Apply cancelled.")
                return 1
        result = session.apply(plan)
    said = set(plan.diagnostics)
    report(invocation, [diagnostic for diagnostic in result.diagnostics if diagnostic not in said])
    if has_errors(result.diagnostics):
        return 1
    reporter.applied(result, destroy=mode == "destroy")
    if mode != "destroy":
        reporter.outputs(result.state.outputs)
    return 0


def _approved(invocation: Invocation, plan: Plan) -> bool:
    where = "" if plan.workspace == "default" else f' in workspace "{plan.workspace}"'
    question = "\n" + _QUESTIONS[plan.options.mode].format(where + " in the sandbox" * plan.sandbox)
    return invocation.approves(question, instead="-auto-approve, or a saved plan")


COMMAND = Command(
    run, "[options] [PLAN]", "Plans, asks, and makes the changes. A saved plan is applied without asking.", FLAGS
)
