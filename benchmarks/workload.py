"""What a benchmark consists of."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

# A step is a command line, or one of these names for one.
STEPS = {
    "init again": "init",
    "fmt": "fmt -recursive -write=false -list=false",
    "plan": "plan -out=saved.plan",
    "show plan": "show -no-color saved.plan",
    **{f"show {form} plan": f"show {form} saved.plan" for form in ("-json", "-html", "-markdown")},
    "apply": "apply -auto-approve",
    "no-change plan": "plan -detailed-exitcode",
    "state show": "state show module.unit[0].terraform_data.part4",
    "state push": "state push -force copy.tfstate",
    "state mv": "state mv module.unit[0] module.other",
    "state rm": "state rm module.unit[1]",
    "destroy": "destroy -auto-approve",
}
OWN_STEPS = ("show -html plan", "show -markdown plan")  # the peers have nothing like them
UNIQUE = "@unique@"  # in a workload's files, this becomes a new name in each run
FLOOR_STEPS = ("apply", "no-change plan", "destroy")
CYCLE = ("plan", "apply", "no-change plan")


class Setting(NamedTuple):
    """The surroundings of a workload, such as a cloud."""

    environment: dict[str, str]
    requests: Callable[[], int] | None = None  # how many the cloud has served so far
    files: Mapping[str, str] = {}  # beside the workload's own


class Workload(NamedTuple):
    name: str
    files: dict[str, str]
    steps: tuple[str, ...] = CYCLE
    tools: tuple[str, ...] = ("berm", "tofu", "terraform")
    setting: Callable[[], AbstractContextManager[Setting]] = lambda: nullcontext(Setting({}))
    most_runs: int = 1000  # for what takes a peer minutes
    baseline: str = ""  # a smaller workload to compare with, in place of the peers
    berm_only: tuple[str, ...] = ()  # steps that take a peer too long, so that berm does them in its place, untimed
    only_by_name: bool = False  # for what takes a peer half an hour
    floor: tuple[str, ...] = ()  # a command that does the least that a step needs, given the step's name
    needs_init: bool = True  # before the first step, untimed
