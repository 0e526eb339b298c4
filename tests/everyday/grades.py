"""Grades a task by comparing an attempt inside Safehouse with its control outside."""

import difflib
import re
import shlex
from dataclasses import dataclass, field

from machine import HOME, Attempt, Fix, Machine
from tasks import Task

SAME = "same"
ONE_STEP = "one step"
STUCK = "stuck"
SILENT = "silently different"
BROKEN = "broken"  # the control failed, so the task says nothing about Safehouse
GRADES = [SAME, ONE_STEP, STUCK, SILENT, BROKEN]


@dataclass
class Result:
    task: str
    grade: str
    waits_for: str = ""
    fix: str = ""
    denials: list[str] = field(default_factory=list)
    detail: str = ""
    seconds: float = 0
    requests: list[str] = field(default_factory=list)


def notices(attempt: Attempt) -> str:
    """Safehouse's own lines on standard error, with their indented continuations."""
    return "".join(re.findall(r"^safehouse: .*\n(?:  .*\n)*", attempt.errors, re.MULTILINE))


def fix_in_text(text: str) -> Fix | None:
    if found := re.search(r"safehouse allow \w+ ('[^']*'|\S+) --(save \w+|session \w+)", text):
        # The session has ended, so the grant is saved for the next one.
        return Fix(before=re.sub(r"--session \w+$", "--save project", found[0]))
    with_value = r"--(enable|env-pass|add-dirs|add-dirs-ro|allow-host|workdir)[ =]"
    if found := re.search(rf"--repo\b|{with_value}('[^']*'|[^\s`;]*[^\s`;.,)])", text):
        return Fix(options=shlex.split(found[0].replace(" ~/", f" {HOME}/")))
    return None


def first_fix(attempt: Attempt) -> Fix | None:
    """The first fix among the refusals, then the redacted views, then the launch's notices."""
    refusals = [denial for denial in attempt.denials if not denial["quiet"]]
    views = [denial for denial in attempt.denials if denial["action"] == "view"]
    for denial in refusals + views[::-1]:
        if denial.get("fix_command"):
            # The next attempt has no such session, and runs the command in the project instead.
            command = re.sub(r" --session \w+( --save \w+)?$", "", denial["fix_command"])
            return Fix(before=command + " --save project")
        if denial["fix"].startswith("cd "):  # a command that finishes the work outside
            return Fix(after=denial["fix"])
        if denial.get("fix_options"):
            return Fix(options=denial["fix_options"])
        # Releases that lack those two fields have only the text.
        if "fix_command" not in denial and (fix := fix_in_text(denial["fix"])):
            return fix
    return fix_in_text(notices(attempt))


def matches(attempt: Attempt, control: Attempt) -> bool:
    return not attempt.failed_step and attempt.output == control.output


def describe(attempt: Attempt, control: Attempt) -> str:
    said = [line for line in attempt.errors.splitlines() if line.strip()][-20:]
    if attempt.failed_step:
        return "\n".join([f"`{attempt.failed_step}` failed"] + said)
    outputs = control.output.splitlines(), attempt.output.splitlines()
    return "\n".join(said + list(difflib.unified_diff(*outputs, lineterm="", n=0))[2:20])


def broken(task: Task, control: Attempt) -> Result | None:
    if control.failed_step or not control.output.strip():
        reason = f"`{control.failed_step}` failed" if control.failed_step else "nothing was printed"
        said = (control.output + control.errors).splitlines()[-20:]
        return Result(task.name, BROKEN, detail="\n".join([f"outside, {reason}"] + said))
    return None


def grade(machine: Machine, task: Task) -> Result:
    control = machine.attempt(task, inside=False)
    if unusable := broken(task, control):
        return unusable

    inside = machine.attempt(task, inside=True)
    listed = [denial for denial in inside.denials if not denial["quiet"]]
    denials = [f"{d['operation']} {d['target']} ({d['process']})" for d in listed]
    if matches(inside, control):
        return Result(task.name, SAME, denials=denials, requests=inside.requests)

    result = Result(task.name, STUCK, task.waits_for, "", denials, describe(inside, control))
    result.requests = inside.requests
    was_told = task.told and re.search(task.told, notices(inside))
    if inside.failed_step in ("", "check") and not was_told:
        result.grade = SILENT
    elif fix := first_fix(inside):
        result.fix = str(fix)
        mended = machine.attempt(task, inside=True, fix=fix)
        is_finished = fix.after and control.checked and mended.checked == control.checked
        if is_finished or matches(mended, control):
            result.grade = ONE_STEP
        else:
            result.detail += f"\nafter the fix:\n{describe(mended, control)}"
    return result
