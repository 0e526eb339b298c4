"""Runs ordinary tasks in a lived-in HOME, outside Safehouse and inside, and compares them."""

import argparse
import dataclasses
import json
import os
import sys
import tempfile
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from grades import BROKEN, GRADES, SAME, SILENT, STUCK, Result, grade
from machine import HERE, Machine
from tasks import Task, load_tasks

TARGET_PERCENT = 90


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev everyday",
        description=__doc__,
        epilog="SAFEHOUSE_BUILD names another build tree to measure.",
        allow_abbrev=False,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="only tasks whose name has this")
    parser.add_argument("--quick", action="store_true", help="only the subset that CI runs")
    parser.add_argument("--no-fuse", action="store_true", help="close /dev/fuse to the account")
    parser.add_argument("--json", action="store_true", help="print one JSON object for each task")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="tasks to run at once")
    return parser.parse_args()


def choose(arguments: argparse.Namespace) -> list[Task]:
    tasks = [task for task in load_tasks(HERE / "tasks") if task.quick or not arguments.quick]
    for name in arguments.names:
        if not any(name in task.name for task in tasks):
            sys.exit(f"no task has '{name}' in its name; see {HERE / 'tasks'}")
    return [task for task in tasks if any(name in task.name for name in arguments.names or [""])]


def show(result: Result) -> str:
    count = f"  denials: {len(result.denials)}" if result.denials else ""
    lines = [f"denied: {denial}" for denial in result.denials[:5]]
    lines += [f"first fix: {result.fix}"] if result.fix else []
    lines += [f"waits for: {result.waits_for}"] if result.waits_for else []
    lines += result.detail.splitlines()
    heading = f"{result.grade:<19}{result.task:<48}{result.seconds:5.1f} s{count}"
    return "\n".join([heading] + [textwrap.indent(line[:200], "    ") for line in lines])


def summary(results: list[Result]) -> str:
    counts = {name: sum(result.grade == name for result in results) for name in GRADES}
    noisy = sum(result.grade == SAME and bool(result.denials) for result in results)
    return (
        f"{len(results)} tasks: {', '.join(f'{n} {name}' for name, n in counts.items())}\n"
        f"{100 * counts[SAME] / len(results):.1f}% are the same, and {noisy} of those had denials"
    )


def failures(results: list[Result], is_full_run: bool) -> list[str]:
    found = [
        f"{result.task} is {result.grade}"
        for result in results
        if result.grade in (SILENT, BROKEN) or (result.grade == STUCK and not result.waits_for)
    ]
    same = sum(result.grade == SAME for result in results)
    if is_full_run and 100 * same < TARGET_PERCENT * len(results):
        found.append(f"fewer than {TARGET_PERCENT}% are the same")
    return found


def main() -> int:
    arguments = parse_arguments()
    tasks = choose(arguments)
    build = Path(os.environ.get("SAFEHOUSE_BUILD", HERE.parents[1] / "build"))
    os.umask(0o022)
    results = []
    with tempfile.TemporaryDirectory(prefix="safehouse-everyday.", dir="/var/tmp") as scratch:
        machine = Machine(Path(scratch), build, fuse=not arguments.no_fuse)

        def timed(task: Task) -> Result:
            started = time.monotonic()
            result = grade(machine, task)
            result.seconds = round(time.monotonic() - started, 1)
            return result

        with ThreadPoolExecutor(arguments.jobs) as pool:
            for result in pool.map(timed, tasks):
                results.append(result)
                as_json = json.dumps(dataclasses.asdict(result))
                print(as_json if arguments.json else show(result), flush=True)

    failed = failures(results, is_full_run=not arguments.quick and not arguments.names)
    lines = [summary(results)] + [f"FAILED: {failure}" for failure in failed]
    print("\n".join(lines), file=sys.stderr if arguments.json else sys.stdout)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
