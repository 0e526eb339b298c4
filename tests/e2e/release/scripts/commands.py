"""Prints each command, and each form of its flags that --help lists and the parser accepts."""

import re
import subprocess


def output(*words):
    result = subprocess.run(["safehouse", *words], capture_output=True, text=True)
    return result.stdout if result.returncode == 0 else ""


def entries(text, heading):
    table = text.partition(f"\n{heading}\n")[2].partition("\n\n")[0]
    return re.findall(r"^  (\S+(?: \S+)*)", table, re.MULTILINE)


def forms(option):
    name, value = re.fullmatch(r"(--[\w-]+)(.*)", option).groups()
    if value.startswith("[="):
        return [name, f"{name}=VALUE"]
    return [f"{name} VALUE", f"{name}=VALUE"] if value else [name]


for word in ["--help", "-h", "help", "--version"]:
    if output(word):
        print(word)
for command in entries(output("--help"), "Commands"):
    text = output(*command.split(), "--help")
    if not text.startswith(f"Usage: safehouse {command}"):
        continue
    print(command)
    for option in entries(text, "Options"):
        for form in forms(option):
            if output(*command.split(), *form.split(), "--help") == text:
                print(command, form)
