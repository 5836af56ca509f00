"""Times Rallypoint and its peers in turn, and prints Markdown tables. Give it a quiet machine.

    python -m benchmarks.peers --python PEERS/bin/python [--before REVISION] [NAME ...]

A NAME picks the rows whose names contain it. docs/performance.md has the method, and how to install the peers.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import platformdirs

from benchmarks.peers.rows import BEFORE, ROWS, Row
from envs.workers import count_cores

ROOT = Path(__file__).resolve().parents[2]
LONGEST = 20 * 60.0
SHORTEST_CAP = 10.0
HEADS = {
    False: "| Work | Side | Steps/s | Peak MB | We are faster by | Target |",
    True: "| Work | Side | Seconds | With start-up | Steps/s | Peak MB | We are faster by | With start-up | Target |",
}


def run(python: str, job: dict, folder: Path = ROOT, cores: int | None = None) -> dict:
    """One side's process. Packages come from `folder` first, and the workers from this checkout."""
    line = [python, "-m", f"benchmarks.peers.{job.get('worker', 'baselines')}"]
    done = subprocess.run(
        [*line, json.dumps(job | {"launched": time.time()})],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
        preexec_fn=(lambda: os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])) if cores else None,
    )
    if done.returncode:
        sys.exit(f"{' '.join(line)} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def run_ours(job: dict, folder: Path = ROOT) -> dict:
    result = run(sys.executable, job, folder)
    if job["score"] is not None:  # the first process may have had to fill the compile caches
        result["start_up"] = run(sys.executable, job | {"seeds": 1, "cap": 0}, folder)["start_up"]
    return result


def run_peer(python: str, job: dict, best_threads: dict[str, int]) -> dict:
    """PyTorch tries thread counts within a process, and SBX needs a process for each. A race uses the best so far."""
    key = f"{job.get('library')} {job.get('algorithm')} {job.get('env')}"
    counts = [1, job["cores"]] if "library" in job and sys.platform == "linux" and job["cores"] > 1 else [None]
    if job["score"] is None:
        results = [{"threads": count} | run(python, job, cores=count) for count in counts]
        result = max(results, key=lambda result: statistics.median(result["speeds"]))
        best_threads[key] = result["threads"]
        return result
    if key not in best_threads:
        run_peer(python, job | {"score": None, "runs": 1}, best_threads)
    threads = best_threads[key]
    return run(python, job | {"threads": threads}, cores=threads if "library" in job else None) | {"threads": threads}


def checkout(revision: str) -> Path:
    """Kept between runs, so that the simulator's compile cache stays valid."""
    commit = subprocess.check_output(["git", "rev-parse", "--verify", f"{revision}^{{commit}}"], cwd=ROOT, text=True)
    folder = platformdirs.user_cache_path("rallypoint") / f"revision-{commit[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit.strip(), "agents", "envs", "runners"], cwd=ROOT)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
    return folder


def spread(values: list[float], form: str) -> str:
    low, middle, high = (
        "missed" if value == math.inf else format(value, form)
        for value in (min(values), statistics.median(values), max(values))
    )
    return f"{middle} ({low} to {high})"


def line(row: Row, side: str, result: dict, ours: dict) -> str:
    side += f", {result['threads']} thread{'s' * (result['threads'] > 1)}" if result.get("threads") else ""
    cells = [spread(result["speeds"], ",.0f"), f"{result['bytes'] / 1e6:,.0f}"]
    ratios = [f"{statistics.median(ours['speeds']) / statistics.median(result['speeds']):.1f}x"]
    if row.score is not None:
        seconds = statistics.median(result["ran"])  # a run that missed would have needed longer than it ran
        over = "over " * (result["median"] == math.inf)
        whole = seconds + result["start_up"]
        cells[:0] = [f"over {seconds:.1f}" if over else spread(result["seconds"], ".2f"), f"{over}{whole:.1f}"]
        ratios = [f"{over}{seconds / ours['median']:.1f}x", f"{over}{whole / (ours['median'] + ours['start_up']):.1f}x"]
    if result is ours:
        return "| " + " | ".join([row.title, side, *cells, *[""] * len(ratios), f"{row.target:g}x"]) + " |"
    return "| " + " | ".join(["", side, *cells, *ratios, ""]) + " |"


def compare(row: Row, options: argparse.Namespace, best_threads: dict[str, int]) -> None:
    shared = {"runs": options.runs, "window": options.window, "seeds": options.seeds or row.seeds}
    shared |= {"score": row.score, "cap": LONGEST, "cores": count_cores()}
    ours = run_ours(shared | {"worker": "ours", "flags": row.ours})
    print(line(row, "Rallypoint" + " with `--overlap`" * row.ours.get("overlap", False), ours, ours), flush=True)
    if row.score is not None and not options.patient:
        shared["cap"] = min(LONGEST, max(SHORTEST_CAP, 1.1 * row.target * statistics.median(ours["ran"])))
    for side, job in row.peers.items():
        if job.get("outclassed") and not options.patient:
            continue
        if side != BEFORE:
            result = run_peer(options.python, shared | job, best_threads)
            if result.get("parameters") and not math.isclose(result["parameters"], ours["parameters"], rel_tol=1e-3):
                sys.exit(f"{side} has {result['parameters']:,} parameters, and we have {ours['parameters']:,}.")
        elif options.before:
            side, result = f"at {options.before}", run_ours(shared | job | {"cap": LONGEST}, checkout(options.before))
        else:
            continue
        print(line(row, side, result, ours), flush=True)
        if row.score is not None and not options.patient:
            shared["cap"] = min(shared["cap"], result["median"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Rows: " + ", ".join(ROWS))
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--python", required=True, type=os.path.abspath, help="the interpreter that has the peers")
    parser.add_argument("--before", help="a git revision to set beside today's CollectMineralShards")
    parser.add_argument("--runs", type=int, default=3, help="timed windows per side")
    parser.add_argument("--window", type=float, default=1.0, help="least seconds of a window")
    parser.add_argument("--seeds", type=int, help="runs to a score per side: 5, or 3 on CollectMineralShards")
    parser.add_argument("--patient", action="store_true", help="run every peer, each for up to 20 minutes")
    options = parser.parse_args()
    rows = [row for name, row in ROWS.items() if any(part in name for part in options.names)]
    if not rows:
        parser.error(f"no such row; there are {', '.join(ROWS)}")
    started, best_threads = time.monotonic(), {}
    for races, head in HEADS.items():
        if chosen := [row for row in rows if (row.score is not None) == races]:
            print(f"{head}\n{'|---' * (head.count('|') - 1)}|", flush=True)
            for row in chosen:
                compare(row, options, best_threads)
            print()
    print(
        f"Medians, with the least and the most. {count_cores()} cores, {(time.monotonic() - started) / 60:.1f} minutes."
    )


if __name__ == "__main__":
    main()
