from berm.api.graph import apply_graph, destroy_graph, plan_graph
from berm.api.saved_plans import load_plan
from berm.cli.flags import VARIABLES, Flag, one_of
from berm.cli.invocation import Command, Invocation
from berm.diagnostics import raise_errors
from berm.engine.plan import PlanOptions
from berm.views.graph_dot import format_graph

_TYPES = ("plan", "plan-refresh-only", "plan-destroy", "apply")


def run(invocation: Invocation) -> int:
    arguments, workspace = invocation.arguments, invocation.open_workspace(listener=None)
    arguments.expect(0, 0)
    type = arguments["type"] or ("apply" if arguments["plan"] else "plan")
    with workspace.session() as session:
        if arguments["plan"] or type == "apply":
            saved, offline = arguments["plan"], PlanOptions(refresh=False, checks=False)
            plan = load_plan(session, invocation.directory / saved) if saved else session.plan(offline)
            raise_errors(plan.diagnostics)
            blueprint, state = session.blueprint(plan), plan.prior_state
        else:
            state = workspace.state()
            blueprint = session.link(workspace.load(), state, allow_cycle=arguments["draw-cycles"])
    if type == "apply":
        graph = apply_graph(blueprint, plan)
    else:
        graph = destroy_graph(blueprint, state) if type == "plan-destroy" else plan_graph(blueprint)
    invocation.print(format_graph(graph, destroying=type == "plan-destroy"))
    return 0


COMMAND = Command(
    run,
    "[options]",
    "Prints the blocks and what each waits for, in Graphviz's DOT language.",
    (
        Flag(
            "type",
            f"One of {', '.join(_TYPES)}. With -plan, apply is the default.",
            "TYPE",
            "",
            one_of(*_TYPES),
        ),
        Flag("plan", "Draw this saved plan.", "PATH", None),
        Flag("draw-cycles", "Draw a cycle in red, instead of failing on it."),
        Flag("module-depth", "Has no effect, as in OpenTofu.", "N", None, int),
        *VARIABLES,
    ),
)
