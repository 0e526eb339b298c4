"""Asks, on Linux, how each task would fare under Seatbelt. docs/macos-checks.md has the method."""

import textwrap
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from grades import describe
from machine import HERE, Machine, Touch
from tasks import Task

KNOWN = tomllib.loads((HERE / "macos.toml").read_text())


@dataclass
class Trace:
    task: str
    touches: list[Touch] = field(default_factory=list)
    explained: list[str] = field(default_factory=list)  # the names of the reasons in macos.toml
    unexplained: list[str] = field(default_factory=list)


def explanation(task: Task, touch: Touch) -> str | None:
    facts = {"tasks": task.name, "operations": touch.operation, "paths": touch.path}
    for name, known in KNOWN["difference"].items():
        if known["macos"] == touch.macos and all(
            any(fnmatchcase(fact, pattern) for pattern in known.get(key, ["*"]))
            for key, fact in facts.items()
        ):
            return str(name)
    return None


def trace(machine: Machine, task: Task, profile: bool, eperm: bool) -> Trace:
    """Compares a traced attempt with a plain one, both inside Safehouse."""
    if task.name in KNOWN["untraceable"]:
        return Trace(task.name, explained=["untraceable"])
    plain = machine.attempt(task, inside=True)
    traced = machine.attempt(task, inside=True, tracer="eperm" if eperm else "watch")
    if traced.touches is None:
        return Trace(task.name, unexplained=["no session was traced", describe(traced, plain)])

    result = Trace(task.name, traced.touches)
    if (traced.failed_step, traced.output) != (plain.failed_step, plain.output):
        if eperm and task.name in KNOWN["changed_by_eperm"]:
            result.explained.append("changed by EPERM")
        else:
            result.unexplained.append(f"the result changed\n{describe(traced, plain)}")
    for touch in traced.touches if profile else []:
        if touch.linux == touch.macos:
            continue
        if name := explanation(task, touch):
            result.explained.append(name)
        else:
            result.unexplained.append(f"only macOS {touch.macos} {touch.operation} {touch.path}")
    return result


def show(one: Trace) -> str:
    reasons = ", ".join(dict.fromkeys(one.explained))
    heading = f"{one.task:<48}{len(one.touches):6} accesses  {reasons}"
    return "\n".join([heading] + [textwrap.indent(text, "    ") for text in one.unexplained])


def summary(traces: list[Trace]) -> str:
    touches = [touch for one in traces for touch in one.touches]
    refused = sum(touch.linux == "refused" for touch in touches)
    reasons = Counter(name for one in traces for name in set(one.explained))
    lines = [f"{len(traces)} tasks: {len(touches)} accesses under HOME, {refused} refused on Linux"]
    lines += [f"{count:5} explained: {name}" for name, count in reasons.most_common()]
    return "\n".join(lines)
