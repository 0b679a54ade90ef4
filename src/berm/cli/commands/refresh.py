from berm.cli.flags import BACKUP, STATE_OUT
from berm.cli.invocation import Command, Invocation
from berm.cli.planning import RUNNING, SCOPE, plan_options, report
from berm.diagnostics import raise_errors


def run(invocation: Invocation) -> int:
    invocation.arguments.expect(0, 0)
    invocation.stream_json_if_asked()
    with invocation.session("OperationTypeRefresh") as session:
        plan = session.plan(plan_options(invocation, "refresh-only"))
        raise_errors(plan.diagnostics)
        result = session.apply(plan)
    raise_errors(result.diagnostics)
    report(invocation, plan.diagnostics)
    invocation.reporter.outputs(result.state.outputs)
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Updates the state and outputs to match the cloud, without asking. To review first, use apply -refresh-only.",
    (*SCOPE, *RUNNING, STATE_OUT, BACKUP),
)
