"""Prints the speed table. `python benchmarks/speed.py [ROW ...]`

Each row runs alone, in its own process, under a memory cap and a time limit.
"""

import json
import os
import resource
import subprocess
import sys
import time
import tracemalloc

from workloads import rows

MEMORY_CAP = 8 * 2**30
SECONDS = 600
HEADINGS = (
    *("work", "n", "seconds", "peer", "measured", "goal", "met", "share of floor"),
    *("time ×10", "memory ×10", "accuracy"),
)


def timed(call, budget=2.0, patience=8.0):
    """The best time and the answer. Runs fill `budget` seconds, or `patience` up to the third."""
    time.sleep(0.3)  # The threads of BLAS spin for a while after the call before.
    times = []
    while not times or (sum(times) < (budget if times[2:] else patience) and len(times) < 40):
        answer = None
        start = time.perf_counter()
        answer = call()
        times.append(time.perf_counter() - start)
    return min(times), answer


def allocated(call):
    """The most bytes that a call holds at once."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(row):
    small, full = row.calls(row.size // 10), row.calls(row.size)
    small.ours()
    small_seconds, _ = timed(small.ours, budget=0.5, patience=1.0)
    held = allocated(full.ours)  # This run also warms it.
    seconds, answer = timed(full.ours)
    if row.peer:
        peer_seconds, peer_answer = timed(full.peer)
        ratio = peer_seconds / seconds
        measured, goal, met = f"{ratio:.1f}×", f"{row.goal}×", ratio >= row.goal
        accuracy = full.accuracy(answer, peer_answer)
    else:
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
        measured, goal, met = f"{peak:.2f} GB", f"under {row.goal} GB", peak < row.goal
        accuracy = full.accuracy(answer)
    floor = f"{timed(full.floor, budget=0.5)[0] / seconds:.0%}" if full.floor else ""
    growth = seconds / small_seconds, held / allocated(small.ours)
    return [
        *(row.title, str(row.size), f"{seconds:.3g}", row.peer or "", measured, goal),
        *("yes" if met else "NO", floor, *(f"{g:.0f}×" for g in growth), accuracy),
    ]


def in_own_process(name, row):
    try:
        done = subprocess.run(
            [sys.executable, __file__, "--row", name],
            capture_output=True,
            text=True,
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        return [row.title, f"over {SECONDS} s"]
    if done.returncode:
        return [row.title, "failed: " + (done.stderr.strip() or "killed").splitlines()[-1]]
    return json.loads(done.stdout)


def main(names):
    table = rows()
    if names[:1] == ["--row"]:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        print(json.dumps(measure(table[names[1]])))
        return 0
    if unknown := set(names) - set(table):
        print(f"There is no row {min(unknown)!r}. The rows are: {', '.join(table)}.")
        return 2
    print(f"{os.cpu_count()} cores; load {os.getloadavg()[0]:.2f} at the start\n")
    print(f"| {' | '.join(HEADINGS)} |\n{'| --- ' * len(HEADINGS)}|")
    failed = False
    for name in names or table:
        cells = in_own_process(name, table[name])
        failed |= len(cells) < len(HEADINGS)
        print(f"| {' | '.join(cells)} |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
