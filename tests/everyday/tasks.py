"""Reads the tasks. README.md describes their keys."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Task:
    name: str
    run: str = ""
    drive: str = ""
    machine: str = ""
    prepare: str = ""
    check: str = ""
    folder: str = "work/app"
    options: list[str] = field(default_factory=list)
    told: str = ""
    waits_for: str = ""
    quick: bool = False
    seconds: int = 180


def load_tasks(folder: Path) -> list[Task]:
    tasks = []
    for file in sorted(folder.glob("*.toml")):
        for name, keys in tomllib.loads(file.read_text()).items():
            task = Task(name=f"{file.stem}/{name}", **keys)
            if bool(task.run) == bool(task.drive):
                raise ValueError(f"{task.name} needs exactly one of `run` and `drive`")
            tasks.append(task)
    return tasks
