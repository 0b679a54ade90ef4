"""Runs each tool on a workload in turn, and checks that they reach the same result."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from hashlib import sha256
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.workload import FLOOR_STEPS, STEPS


class Cost(NamedTuple):
    wall: float
    cpu: float  # of the tool and its plugins
    memory: float  # the peak of its largest process, in MB
    requests: float


def run(tool, step, folder, setting):
    program = str(Path(sys.executable).with_name("berm")) if tool == "berm" else tool
    return cost_of([program, *STEPS[step].split()], f"{tool} failed at {step}", folder, setting)


def cost_of(command, failure, folder, setting):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("OS_", "TF_LOG"))}
    served = setting.requests or int
    with tempfile.TemporaryFile() as output:
        before, start = served(), time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=inherited | setting.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{failure}:\n{output.read()[-3000:].decode(errors='replace')}")
    megabyte = 1 << (20 if sys.platform == "darwin" else 10)
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / megabyte, served() - before)


def outcome(folder):
    """A digest of the state's addresses and outputs."""
    path = folder / "terraform.tfstate"
    state = json.loads(path.read_text()) if path.exists() else {}
    addresses = sorted(
        repr((resource.get("module"), resource["type"], resource["name"], instance.get("index_key")))
        for resource in state.get("resources", ())
        for instance in resource["instances"]
    )
    outputs = {name: output["value"] for name, output in state.get("outputs", {}).items()}
    return sha256(json.dumps([addresses, outputs], sort_keys=True).encode()).hexdigest()


def write(files, folder):
    for file, text in files.items():
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(text)


def measure(workload, runs):
    """The median costs, by step and tool."""
    costs, outcomes = defaultdict(lambda: defaultdict(list)), {}
    # A child's peak memory starts at this process's, so large states are read elsewhere.
    with workload.setting() as setting, ProcessPoolExecutor(1, get_context("spawn")) as reader:
        for tool in workload.tools * min(runs, workload.most_runs):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                write({**workload.files, **setting.files}, folder)
                if "init" not in workload.steps:
                    run(tool, "init", folder, setting)
                for step in workload.steps:
                    if tool != "berm" and step in workload.berm_only:
                        run("berm", step, folder, setting)
                    else:
                        costs[step][tool].append(run(tool, step, folder, setting))
                    reached = reader.submit(outcome, folder).result()
                    if outcomes.setdefault(step, reached) != reached:
                        sys.exit(f"{workload.name}: after {step}, {tool}'s state differs from the first run's")
        for _ in range(min(runs, workload.most_runs) if workload.floor else 0):
            with tempfile.TemporaryDirectory() as name:
                for step in filter(FLOOR_STEPS.__contains__, workload.steps):
                    command = [*workload.floor, step]
                    costs[step]["floor"].append(cost_of(command, f"The floor failed at {step}", name, setting))
    return {
        step: {tool: Cost(*map(median, zip(*each, strict=True))) for tool, each in tools.items()}
        for step, tools in costs.items()
    }
