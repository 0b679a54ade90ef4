"""Prints a table of berm's costs beside the best of the peers'."""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
import traceback
from importlib.util import find_spec
from pathlib import Path

from benchmarks import cloud, language, local, served
from benchmarks.measure import PROGRAMS, Cost, measure

WORKLOADS = {workload.name: workload for part in (local, language, served, cloud) for workload in part.WORKLOADS}
FORMS = Cost(wall="{:.2f}", cpu="{:.2f}", memory="{:.0f}", requests="{:.0f}")


def cell(form, own, other, ratio):
    if not (own or other):
        return ""
    return form.format(own) + (f" / {form.format(other)} ({ratio(own, other):.1f}x)" if own and other else "")


def floor_cell(own, floor):
    """The ratio is how much longer berm takes."""
    return f"{floor.wall:.2f} s ({own.wall / floor.wall:.2f}x), {floor.requests:.0f} requests" if floor else ""


def rows(workload, result, baseline, runs):
    """Against the peers, a ratio is how much less berm needs. Against a smaller size, it is how much more."""
    ratio = (lambda own, other: own / other) if baseline else (lambda own, other: other / own)
    name = workload.name + f" ({workload.most_runs})" * (workload.most_runs < runs)
    for step, tools in result.items():
        peers = [cost for tool, cost in tools.items() if tool not in ("berm", "floor")]
        others = [baseline[step]["berm"]] if baseline else peers
        best = map(min, zip(*others, strict=True)) if others else [0] * len(FORMS)
        cells = (cell(*each, ratio) for each in zip(FORMS, tools["berm"], best, strict=True))
        yield f"| {name} | {step} | {' | '.join(cells)} | {floor_cell(tools['berm'], tools.get('floor'))} |"


def conditions(runs):
    commands = ([*PROGRAMS.get(tool, [tool]), "version"] for tool in ("berm", "tofu", "terraform"))
    versions = ", ".join(subprocess.check_output(command, text=True).splitlines()[0] for command in commands)
    details = Path("/proc/cpuinfo")
    model = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    return (
        f"{versions}, Python {platform.python_version()}. {os.cpu_count()} cores of "
        f"{model[1] if model else platform.machine()}, {platform.system()}, first load {os.getloadavg()[0]:.1f}. "
        f"Medians of {runs} runs, unless a workload's name has its own number in brackets.\n"
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(WORKLOADS)}")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - WORKLOADS.keys():
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    if not os.environ.get("BERM_TEST_PEERS"):  # without their mirror, the peers would contact a registry
        sys.exit('The peers are not set up. Run: eval "$(tools/lab/peers)"')
    # As pip leaves it. Without bytecode, each run would compile berm anew.
    subprocess.run([sys.executable, "-m", "compileall", "-q", Path(find_spec("berm").origin).parent], check=True)
    print(conditions(arguments.runs))
    print("| Workload | Step | Wall, s | CPU, s | Peak memory, MB | Requests | Floor |\n" + "| --- " * 7 + "|")
    results, seconds, failed = {}, {}, []
    for name in arguments.names or [name for name, each in WORKLOADS.items() if not each.only_by_name]:
        workload, start = WORKLOADS[name], time.monotonic()
        try:
            for needed in (workload.baseline, name):
                if needed and needed not in results:
                    results[needed] = measure(WORKLOADS[needed], arguments.runs)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        print(*rows(workload, results[name], results.get(workload.baseline), arguments.runs), sep="\n", flush=True)
        seconds[name] = time.monotonic() - start
    print("\nSeconds taken:", ", ".join(f"{name} {taken:.0f}" for name, taken in seconds.items()))
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
