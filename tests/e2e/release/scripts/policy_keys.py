"""Prints those lines of the form "KIND: TOML" that `safehouse policy check` accepts.

The lines come from standard input. Given a folder of JSON Schemas, it makes one for every key.
In the TOML, " | " stands for a line break.
"""

import json
import pathlib
import subprocess
import sys
import tempfile

TEAM = 'name = "acme"\nversion = 1\n'
# The file that holds a line of each kind, and what must come before the line.
FILES = {
    "policy": ("policy.toml", ""),
    "module": ("features/sample.toml", "[module]\n"),
    "team": ("team.toml", TEAM),
    "team repository": ("team.toml", TEAM + '[[repository]]\nremote = "a/b"\n'),
}

OPERATION = 'operation = "mach-lookup", filter = "global-name", values = ["a.b"], why = "x"'
# By the end of a key or the name of its definition. The first that fits is taken.
SAMPLES = {
    "expect.allowed.connect": '["example.test"]',
    "expect.denied.connect": '["/run/sample.sock"]',
    "expect.allowed.read": '["./sample"]',
    "expect.allowed.write": '["./sample"]',
    "expect.denied.read": '["~/sample"]',
    "expect.denied.write": '["~/sample"]',
    "network.hosts": '{ "example.test" = "192.0.2.1" }',
    "commands.allow": '["git"]',
    "offline_days": "7",
    "sync_minutes": "60",
    "export": '{ endpoint = "https://example.test", headers = { X-Token = "dummy" } }',
    "enable": '["docker"]',
    "forbid": '["docker"]',
    "require": '["files"]',
    "mode": '"allowlist"',
    "path": '"~/sample"',
    "paths": '["~/sample"]',
    "hosts": '["example.test"]',
    "variables": '["SAMPLE", "SAMPLE_*"]',
    "values": '{ SAMPLE = "x" }',
    "operations": f"[{{ {OPERATION} }}]",
}

# What the schemas' keys alone do not reach.
FORMS = """\
policy: files.deny = ["/a", "./a", "../a", "./*/**/{a,b}", "${A:-~/a}/b", "/a/${UID}", "~/a/"]
policy: files.deny = [{ path = ["./a", "./b"], why = "x" }]
policy: files.deny = [{ path = "./a", except = ["b"] }]
policy: files.deny = [{ path = "./a", unless = "docker" }]
policy: files.deny = [{ path = "./a", if_secret = true }]
policy: files.read = [{ path = "~/a", itself = true }]
policy: files.write = [{ path = "~/a/", for = ["git"] }]
policy: network.allow = ["*", "*.example.test", "example.test:22", "[2001:db8::1]:22"]
policy: network.allow = [{ host = "example.test", private = true, why = "x", unless = "docker" }]
policy: darwin.deny = [{ operation = ["appleevent-send"], unless = "docker" }]
module: summary = "x"
module: note = "x"
module: leaves_sandbox = "x"
module: aliases = ["a"]
module: commands = ["a"]
module: bundles = ["A.app"]
module: arguments = ["--a"]
module: platforms = ["darwin", "linux"]
module: credentials = ["~/a"]
module: [files] | watch = [{ path = "~/a.json", json_keys = ["a.*.b"] }]
module: [files] | write = [{ path = "~/a.json", initial = "{}" }]"""


def lines_from_schemas(folder):
    policy = json.loads((folder / "policy.schema.json").read_text())
    team = json.loads((folder / "team.schema.json").read_text())
    definitions = policy["definitions"] | team["definitions"]

    def walk(kind, key, node):
        name = node.get("allOf", [node])[0].get("$ref", "").rpartition("/")[2]
        sample = next((v for end, v in SAMPLES.items() if f".{key}".endswith(f".{end}")), None)
        if sample := sample or SAMPLES.get(name):
            yield f"{kind}: {key} = {sample}"
        elif key == "repository":
            yield from walk("team repository", "", node["items"])
        elif key not in ("name", "version", "remote"):  # FILES has these.
            for member, child in definitions.get(name, node)["properties"].items():
                yield from walk(kind, f"{key}.{member}".lstrip("."), child)

    return [
        *walk("policy", "", policy),
        *(f'policy: require = ["{name}"]' for name in definitions["require"]["items"]["enum"]),
        *(f'policy: network.mode = "{name}"' for name in definitions["mode"]["enum"]),
        *FORMS.splitlines(),
        *walk("team", "", team),
    ]


def accepted(lines):
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for number, line in enumerate(lines):
            kind, _, text = line.partition(": ")
            name, start = FILES[kind]
            files.append(pathlib.Path(folder, str(number), name))
            files[-1].parent.mkdir(parents=True)
            files[-1].write_text(start + text.replace(" | ", "\n") + "\n")
        command = ["safehouse", "policy", "check", "--json", *files]
        reports = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    assert len(reports) == len(lines)
    for line, report in zip(lines, reports):
        if errors := json.loads(report)["errors"]:
            print(line, errors, file=sys.stderr)
        else:
            yield line


freezing = len(sys.argv) > 1
given = lines_from_schemas(pathlib.Path(sys.argv[1])) if freezing else sys.stdin.read().splitlines()
given = list(dict.fromkeys(given))
good = list(accepted(given))
print(*good, sep="\n")
if freezing and good != given:
    sys.exit("the release refuses a sample: mend SAMPLES or FORMS")
