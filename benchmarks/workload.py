"""What a benchmark consists of."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

STEPS = {
    "init": "init",
    "validate": "validate",
    "version": "version",
    "fmt": "fmt -recursive -write=false",
    "plan": "plan -out=saved.plan",
    "show plan": "show saved.plan",
    "show -json plan": "show -json saved.plan",
    "apply": "apply -auto-approve",
    "no-change plan": "plan -detailed-exitcode",
    "show -json": "show -json",
    "state list": "state list",
    "state pull": "state pull",
    "destroy": "destroy -auto-approve",
}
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
    floor: tuple[str, ...] = ()  # a command that does the least that a step needs, given the step's name
