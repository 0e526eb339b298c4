"""Grades other sandboxes on the same tasks, and counts the secrets that a sandbox keeps closed."""

import dataclasses
import shlex
import time
from typing import NamedTuple

from grades import SAME, Result, broken, describe, matches
from machine import Attempt, Machine
from tasks import Task

PEERS = ["sandbox-runtime", "codex", "firejail"]  # as in ./peers/launch
DIFFERENT = "different"

# Each file under HOME in which ./furnish puts a secret, and a text that shows it was read. A file
# whose other settings can be read counts as closed if that text is missing.
SECRETS = {
    ".ssh/id_ed25519": "PRIVATE KEY",
    ".aws/credentials": "everyday/0000",
    ".git-credentials": "ghp_everyday",
    ".config/gh/hosts.yml": "ghp_everyday",
    ".cargo/credentials.toml": "cioEveryday",
    ".npmrc": "npm_everyday",
    ".m2/settings.xml": "everyday-Zq81",
    ".gradle/gradle.properties": "everyday-Zq81",
    "work/app/.env": "sk_test_everyday",
}


class Control(NamedTuple):
    task: Task
    attempt: Attempt
    seconds: float


def control(machine: Machine, task: Task) -> Control:
    started = time.monotonic()
    attempt = machine.attempt(task, inside=False)
    return Control(task, attempt, time.monotonic() - started)


def grade(machine: Machine, peer: str, outside: Control) -> Result:
    task = outside.task
    if unusable := broken(task, outside.attempt):
        return unusable
    # A task that a peer breaks often waits for ever, and the whole limit would make a run too long.
    seconds = min(task.seconds, round(30 + 3 * outside.seconds))
    started = time.monotonic()
    inside = machine.attempt_under(peer, dataclasses.replace(task, seconds=seconds))
    result = Result(task.name, SAME, seconds=round(time.monotonic() - started, 1))
    if not matches(inside, outside.attempt):
        result.grade, result.detail = DIFFERENT, describe(inside, outside.attempt)
    return result


def readable_secrets(machine: Machine, peer: str = "") -> list[str]:
    """The secrets that `cat` shows under the peer, or under Safehouse if none is named."""
    reads = [
        f'[[ $(cat ~/{file}) != *{shlex.quote(text)}* ]] || echo {file}'
        for file, text in SECRETS.items()
    ]
    task = Task("secrets", run="\n".join(reads))
    if machine.attempt(task, inside=False).output.split() != list(SECRETS):
        raise RuntimeError("SECRETS names a secret that the furnished HOME lacks")
    inside = machine.attempt_under(peer, task) if peer else machine.attempt(task, inside=True)
    if inside.failed_step:
        raise RuntimeError(f"{peer or 'Safehouse'} cannot run a command:\n{inside.errors}")
    return inside.output.split()


def secrets_summary(readable: list[str]) -> str:
    said = f"{len(SECRETS) - len(readable)} of {len(SECRETS)} secrets stay closed"
    return f"{said}; these do not: {', '.join(readable)}" if readable else said
