"""Prints a table of berm's costs beside the best of the peers'."""

import argparse
import os
import sys

from benchmarks import cloud, local
from benchmarks.measure import Cost, measure

WORKLOADS = {workload.name: workload for workload in (*local.WORKLOADS, *cloud.WORKLOADS)}
FORMS = Cost(wall="{:.2f}", cpu="{:.2f}", memory="{:.0f}", requests="{:.0f}")


def cell(form, own, other, ratio):
    if not (own or other):
        return ""
    return form.format(own) + (f" / {form.format(other)} ({ratio(own, other):.1f}x)" if own and other else "")


def floor_cell(own, floor):
    """The ratio is how much longer berm takes."""
    return f"{floor.wall:.2f} s ({own.wall / floor.wall:.2f}x), {floor.requests:.0f} requests" if floor else ""


def rows(workload, result, baseline):
    """Against the peers, a ratio is how much less berm needs. Against a smaller size, it is how much more."""
    ratio = (lambda own, other: own / other) if baseline else (lambda own, other: other / own)
    for step, tools in result.items():
        peers = [cost for tool, cost in tools.items() if tool not in ("berm", "floor")]
        others = [baseline[step]["berm"]] if baseline else peers
        best = map(min, zip(*others, strict=True)) if others else [0] * len(FORMS)
        cells = (cell(*each, ratio) for each in zip(FORMS, tools["berm"], best, strict=True))
        yield f"| {workload.name} | {step} | {' | '.join(cells)} | {floor_cell(tools['berm'], tools.get('floor'))} |"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(WORKLOADS)}; by default all")
    parser.add_argument("--runs", type=int, default=3, help="how many runs each median is of")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - WORKLOADS.keys():
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    if not os.environ.get("BERM_TEST_PEERS"):  # without their mirror, the peers would contact a registry
        sys.exit('The peers are not set up. Run: eval "$(tools/lab/peers)"')
    print("| Workload | Step | Wall, s | CPU, s | Peak memory, MB | Requests | Floor |\n" + "| --- " * 7 + "|")
    results = {}
    for name in arguments.names or WORKLOADS:
        workload = WORKLOADS[name]
        for needed in (workload.baseline, name):
            if needed and needed not in results:
                results[needed] = measure(WORKLOADS[needed], arguments.runs)
        print(*rows(workload, results[name], results.get(workload.baseline)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
