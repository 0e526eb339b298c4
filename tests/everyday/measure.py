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
from functools import partial
from pathlib import Path

import compare
import macos
from grades import BROKEN, GRADES, SAME, SILENT, STUCK, Result, grade
from machine import HERE, IS_MAC, Machine
from tasks import Task, load_tasks

TARGET_PERCENT = 90
TARGET_PERCENT_AFTER_SETUP = 95

Outcome = tuple[str, list[str]]  # a summary, and the failures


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
    parser.add_argument(
        "--peer",
        action="append",
        choices=compare.PEERS,
        help="on Linux, measure this sandbox in place of Safehouse; may be repeated",
    )
    for flag, meaning in {
        "--after-setup": "run `safehouse setup --yes` before each task that runs inside",
        "--asking": "follow the requests and refuse each; a task that is the same may raise none",
        "--darwin-profile": "on Linux, judge each file that a task touches by the macOS profile",
        "--eperm": "on Linux, see which tasks change if each refusal is EPERM, as on macOS",
        "--disposable-machine": "on macOS, agree to a new account and to changes in /etc",
    }.items():
        parser.add_argument(flag, action="store_true", help=meaning)
    arguments = parser.parse_args()
    ours = ("after_setup", "asking", "darwin_profile", "eperm", "no_fuse")
    if arguments.peer and (IS_MAC or any(getattr(arguments, name) for name in ours)):
        parser.error("--peer needs Linux, and goes only with --quick, --json, --jobs and names")
    return arguments


def choose(arguments: argparse.Namespace) -> list[Task]:
    tasks = [task for task in load_tasks(HERE / "tasks") if task.quick or not arguments.quick]
    for name in arguments.names:
        if not any(name in task.name for task in tasks):
            sys.exit(f"no task has '{name}' in its name; see {HERE / 'tasks'}")
    tasks = [task for task in tasks if any(name in task.name for name in arguments.names or [""])]
    skipped = macos.KNOWN["linux_only"] if IS_MAC else {}
    for name in (task.name for task in tasks if task.name in skipped):
        print(f"SKIPPED {name}: {skipped[name]}", file=sys.stderr)
    return [task for task in tasks if task.name not in skipped] or sys.exit("no task is left")


def show(result: Result) -> str:
    count = f"  denials: {len(result.denials)}" if result.denials else ""
    lines = [f"denied: {denial}" for denial in result.denials[:5]]
    lines += [f"asked: {request}" for request in result.requests[:5]]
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


def failures(results: list[Result], is_full_run: bool, target: int) -> list[str]:
    found = [
        f"{result.task} is {result.grade}"
        for result in results
        if result.grade in (SILENT, BROKEN) or (result.grade == STUCK and not result.waits_for)
    ]
    found += [f"{one.task} asks" for one in results if one.grade == SAME and one.requests]
    same = sum(result.grade == SAME for result in results)
    if is_full_run and 100 * same < target * len(results):
        found.append(f"fewer than {target}% are the same")
    return found


def grade_all(machine: Machine, tasks: list[Task], arguments: argparse.Namespace) -> Outcome:
    def timed(task: Task) -> Result:
        started = time.monotonic()
        result = grade(machine, task)
        result.seconds = round(time.monotonic() - started, 1)
        return result

    results = []
    with ThreadPoolExecutor(1 if IS_MAC else arguments.jobs) as pool:
        for result in pool.map(timed, tasks):
            results.append(result)
            as_json = json.dumps(dataclasses.asdict(result))
            print(as_json if arguments.json else show(result), flush=True)
    is_full_run = not arguments.quick and not arguments.names
    target = TARGET_PERCENT_AFTER_SETUP if arguments.after_setup else TARGET_PERCENT
    said = summary(results)
    if is_full_run:
        said += "\n" + compare.secrets_summary(compare.readable_secrets(machine))
    return said, failures(results, is_full_run, target)


def compare_all(machine: Machine, tasks: list[Task], arguments: argparse.Namespace) -> Outcome:
    said, failed = [], []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        controls = list(pool.map(partial(compare.control, machine), tasks))
        for peer in arguments.peer:
            readable = compare.readable_secrets(machine, peer)
            if len(readable) == len(compare.SECRETS):
                failed.append(f"{peer} closes nothing, so its tasks were not run")
                continue
            grades = []
            for result in pool.map(partial(compare.grade, machine, peer), controls):
                grades.append(result.grade)
                as_json = json.dumps({"peer": peer} | dataclasses.asdict(result))
                print(as_json if arguments.json else show(result), flush=True)
                failed += [f"{result.task} is broken"] if result.grade == BROKEN else []
            said.append(f"{peer}: {grades.count(SAME)} of {len(grades)} tasks are the same")
            said.append(f"{peer}: {compare.secrets_summary(readable)}")
    return "\n".join(said), failed


def trace_all(machine: Machine, tasks: list[Task], arguments: argparse.Namespace) -> Outcome:
    def traced(task: Task) -> macos.Trace:
        return macos.trace(machine, task, arguments.darwin_profile, arguments.eperm)

    traces = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for trace in pool.map(traced, tasks):
            traces.append(trace)
            as_json = json.dumps(dataclasses.asdict(trace))
            print(as_json if arguments.json else macos.show(trace), flush=True)
    failed = [f"macos.toml does not explain {one.task}" for one in traces if one.unexplained]
    return macos.summary(traces), failed


def main() -> int:
    arguments = parse_arguments()
    tasks = choose(arguments)
    build = Path(os.environ.get("SAFEHOUSE_BUILD", HERE.parents[1] / "build"))
    run_all = trace_all if arguments.darwin_profile or arguments.eperm else grade_all
    run_all = compare_all if arguments.peer else run_all
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="safehouse-everyday.", dir="/var/tmp") as scratch:
        machine = Machine(
            Path(scratch), build, not arguments.no_fuse, arguments.asking, arguments.after_setup
        )
        said, failed = run_all(machine, tasks, arguments)
    lines = [said] + [f"FAILED: {failure}" for failure in failed]
    print("\n".join(lines), file=sys.stderr if arguments.json else sys.stdout)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
