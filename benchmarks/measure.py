"""Runs each tool on a workload in turn, and checks that they reach the same result."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.outcome import PRINTED, outcome
from benchmarks.workload import FLOOR_STEPS, OWN_STEPS, STEPS, UNIQUE

PROGRAMS = {
    "berm": [str(Path(sys.executable).with_name("berm"))],
    "python": [sys.executable, str(Path(__file__).with_name("python_api.py"))],
}


class Failed(Exception):
    pass


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the tool and its plugins
    memory: float  # the peak of its largest process, in MB
    requests: float


def run(tool, step, folder, setting):
    command = [*PROGRAMS.get(tool, [tool]), *STEPS.get(step, step).split()]
    cost = cost_of(command, f"{tool} failed at {step}", folder, setting)
    if step == "state pull":  # for `state push`
        shutil.copy(Path(folder, PRINTED), Path(folder, "copy.tfstate"))
    return cost


def cost_of(command, failure, folder, setting):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "TF_LOG"))}
    served = setting.requests or int
    with Path(folder, PRINTED).open("w+b") as output, tempfile.TemporaryFile() as errors:
        before, start = served(), time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | setting.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            errors.seek(0)
            raise Failed(f"{failure}:\n{(output.read() + errors.read())[-3000:].decode(errors='replace')}")
    megabyte = 1 << (20 if sys.platform == "darwin" else 10)
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / megabyte, served() - before)


def write(files, folder):
    unique = f"run{uuid.uuid4().hex}"
    for file, text in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text.replace(UNIQUE, unique))


def _host(pipe, setting, arguments, options):
    with setting(*arguments, **options) as hosted:
        pipe.send(hosted._replace(requests=bool(hosted.requests)))
        while pipe.recv():
            pipe.send(hosted.requests())


@contextmanager
def apart(setting, *arguments, **options):
    """Keeps a setting in a process of its own, since a child's peak memory starts at this process's."""
    context = get_context("spawn")
    pipe, other_end = context.Pipe()
    process = context.Process(target=_host, args=(other_end, setting, arguments, options))
    process.start()
    other_end.close()

    def served():
        pipe.send(True)
        return pipe.recv()

    hosted = pipe.recv()
    try:
        yield hosted._replace(requests=served if hosted.requests else None)
    finally:
        pipe.send(False)
        process.join()


def measure(workload, runs):
    """The median costs, by step and tool."""
    costs, outcomes = defaultdict(lambda: defaultdict(list)), {}
    # Large states are read elsewhere, for the reason that `apart` gives.
    with workload.setting() as setting, ProcessPoolExecutor(1, get_context("spawn")) as reader:
        for tool in workload.tools * min(runs, workload.most_runs):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                write({**workload.files, **setting.files}, folder)
                if workload.needs_init:
                    run(tool, "init", folder, setting)
                for step in workload.steps:
                    if tool != "berm" and step in OWN_STEPS:
                        continue
                    if tool != "berm" and step in workload.berm_only:
                        run("berm", step, folder, setting)
                    else:
                        costs[step][tool].append(run(tool, step, folder, setting))
                    reached = reader.submit(outcome, step, folder).result()
                    if outcomes.setdefault(step, reached) != reached:
                        raise Failed(f"{workload.name}: after {step}, {tool}'s result differs from the first run's")
        for _ in range(min(runs, workload.most_runs) if workload.floor else 0):
            with tempfile.TemporaryDirectory() as name:
                for step in filter(FLOOR_STEPS.__contains__, workload.steps):
                    command = [*workload.floor, step]
                    costs[step]["floor"].append(cost_of(command, f"The floor failed at {step}", name, setting))
    return {
        step: {tool: Cost(*map(median, zip(*each, strict=True))) for tool, each in tools.items()}
        for step, tools in costs.items()
    }
