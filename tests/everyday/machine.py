"""Makes one attempt at a task, on a fresh copy of the furnished machine."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from tasks import Task

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("SAFEHOUSE_EVERYDAY_TOOLS", "/opt/safehouse-everyday"))
ACCOUNT = 61236  # as in ./attempt
IS_MAC = sys.platform == "darwin"
HOME = "/Users/safehouse-everyday/home/dev" if IS_MAC else "/home/dev"  # as in ./machine_*.sh
TRACER = "tests/everyday/tracer/seatbelt-tracer"
STEPS = "machine prepare setup fix follow run finish check denials requests".split()  # in order

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
ISOLATE = ["unshare", "--mount", "--net", "--ipc"]
OWN_PROCESSES = ["--pid", "--kill-child", "--mount-proc"]
if IS_MAC:
    GNU = [f"opt/{name}/libexec/gnubin" for name in ("coreutils", "gnu-sed", "grep")]
    BREWED = GNU + ["bin", "opt/openjdk/bin", "opt/postgresql@17/bin"]
    PATH = ":".join([f"/opt/homebrew/{folder}" for folder in BREWED] + [PATH])
    ISOLATE, OWN_PROCESSES = [], []


class Touch(NamedTuple):
    """One access under HOME. Each platform has "allowed" or "refused" it."""

    linux: str
    macos: str
    operation: str
    path: str


# A person who refuses everything at once.
SAY_NO = """
(safehouse requests --follow --json | jq --unbuffered -r .id |
  xargs -I ID safehouse requests answer ID no) >/dev/null 2>&1 &
await sh -c 'ls ~/.local/state/safehouse/follower.lock' >/dev/null
"""
# It prints what its own trials were refused, so that the task is not blamed for that.
SET_UP = "safehouse setup --yes >&2; safehouse denials --json --all"
# A peer can make a folder writable only if it exists.
SET_UP_PEER = """
cd; xargs mkdir -p <"$TOOLS/harness/peers/folders"
install -D -m 600 "$TOOLS/harness/peers/codex.toml" .codex-sandbox/config.toml
"""
LIST_REQUESTS = """
safehouse audit export |
  jq -r 'select(.kind == "request").request | "\\(.operation) \\(.attempted) (\\(.process))"'
"""


@dataclass(frozen=True)
class Fix:
    """A command to run before the task or after it, or options for `safehouse run`."""

    before: str = ""
    after: str = ""
    options: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return self.before or self.after or shlex.join(self.options)


@dataclass(frozen=True)
class Attempt:
    failed_step: str  # the first step that did not exit with 0
    output: str  # what is compared: the standard output of `run` and `check`
    checked: str  # that of `check` alone
    errors: str
    denials: list[dict[str, Any]]
    requests: list[str]  # what the person was asked
    touches: list[Touch] | None  # if a session was traced


class Machine:
    def __init__(self, scratch: Path, build: Path, fuse: bool, asking: bool, set_up: bool) -> None:
        self.scratch = scratch
        self.asking = asking
        self.fuse = fuse
        self.set_up = set_up
        harness = scratch / "harness"
        shutil.copytree(HERE, harness)
        for part in ("bin", "libexec"):
            shutil.copytree(build / part, harness / part, symlinks=True, dirs_exist_ok=True)
        if (build / TRACER).exists():
            shutil.copy(build / TRACER, harness / "bin")
        (TOOLS / "harness").mkdir(exist_ok=True)
        for path in (scratch / "home/dev", scratch / "srv"):
            path.mkdir(parents=True)
            os.chown(path, ACCOUNT, ACCOUNT)
        self._furnish()

    def _furnish(self) -> None:
        script = '"$TOOLS/harness/furnish"; "$TOOLS/harness/publish"'
        folder = self._run_steps({"furnish": script}, workdir=".", seconds=0)
        attempt = _read_results(folder, ["furnish"])
        if attempt.failed_step:
            raise RuntimeError(f"cannot furnish the HOME:\n{attempt.errors}")
        for part in ("home", "srv"):
            shutil.rmtree(self.scratch / part)
            (folder / part).rename(self.scratch / part)

    def attempt(self, task: Task, inside: bool, fix: Fix = Fix(), tracer: str = "") -> Attempt:
        steps = _steps_of(task) | {"fix": fix.before, "finish": fix.after}
        if inside:
            steps |= {"denials": "safehouse denials --json --all"}
        if inside and self.set_up:
            steps |= {"setup": SET_UP}
        if inside and self.asking:
            steps |= {"follow": SAY_NO, "requests": LIST_REQUESTS}
        options = {"options": shlex.join(task.options + fix.options)} if inside else {}
        options |= {"tracer": tracer} if tracer else {}
        return self._attempt(task, steps, options, own_processes=True)

    def attempt_under(self, peer: str, task: Task) -> Attempt:
        """The task's options are Safehouse's own, so a peer runs without them."""
        steps = _steps_of(task) | {"setup": SET_UP_PEER}
        # Among processes of its own, firejail takes itself to be confined already and does nothing.
        return self._attempt(task, steps, {"peer": peer}, own_processes=peer != "firejail")

    def _attempt(
        self, task: Task, steps: dict[str, str], settings: dict[str, str], own_processes: bool
    ) -> Attempt:
        steps = {name: steps[name] for name in STEPS if steps.get(name)}
        folder = self._run_steps(steps | settings, task.folder, task.seconds, own_processes)
        attempt = _read_results(folder, list(steps))
        shutil.rmtree(folder)
        return attempt

    def _run_steps(
        self, steps: dict[str, str], workdir: str, seconds: int, own_processes: bool = True
    ) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        (folder / "results").mkdir()
        (folder / "steps").mkdir()
        for name, script in steps.items():
            (folder / "steps" / name).write_text(script)
        environment = {
            "PATH": PATH,
            "TOOLS": str(TOOLS),
            "WORKDIR": workdir,
            "SECONDS_ALLOWED": str(seconds),
            "FUSE_MODE": "666" if self.fuse else "600",
        }
        command = ["timeout", "--signal=KILL", str(seconds + 300)] + ISOLATE
        command += OWN_PROCESSES if own_processes else []
        command += [str(self.scratch / "harness/attempt"), str(self.scratch), str(folder)]
        with open(folder / "results/attempt.err", "w") as log:
            subprocess.run(command, env=environment, stdout=log, stderr=log, check=False)
        return folder


def _steps_of(task: Task) -> dict[str, str]:
    run = task.drive or f"confined bash -e -o pipefail -c {shlex.quote(task.run)}"
    return {"machine": task.machine, "prepare": task.prepare, "run": run, "check": task.check}


def _read_results(folder: Path, steps: list[str]) -> Attempt:
    def read(name: str) -> str:
        file = folder / "results" / name
        return file.read_text(errors="replace") if file.exists() else ""

    failed = next((step for step in steps if read(f"{step}.status") != "0\n"), "")
    # What the earlier steps said matters only if one of them failed.
    spoken = dict.fromkeys(["attempt", "run", "check", failed])
    errors = "".join(read(f"{step}.err") for step in spoken)
    if read("run.status") in ("124\n", "137\n"):
        errors += "the task ran out of time\n"
    denials = [json.loads(line) for line in read("denials.out").splitlines()]
    trials = {json.loads(line)["session"] for line in read("setup.out").splitlines()}
    denials = [denial for denial in denials if not trials or denial["session"] not in trials]
    output = read("run.out") + read("check.out")
    traced = read("../srv/trace.log").splitlines()
    touches = [Touch(*line.split("\t")) for line in dict.fromkeys(traced) if line != "started"]
    checked, requests = read("check.out"), read("requests.out").splitlines()
    return Attempt(failed, output, checked, errors, denials, requests, touches if traced else None)
