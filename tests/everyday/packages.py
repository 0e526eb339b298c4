"""Writes a few tiny packages, laid out as each language's registry serves them."""

import base64
import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path
from typing import Any

WWW = Path(sys.argv[1])


def put(path: str, content: str | bytes) -> None:
    (WWW / path).parent.mkdir(parents=True, exist_ok=True)
    (WWW / path).write_bytes(content.encode() if isinstance(content, str) else content)


def tarball(folder: str, files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"{folder}/{name}")
            entry.size, entry.mode, entry.mtime = len(text), 0o755, 1_600_000_000
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files: dict[str, str]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm(name: str, **fields: Any) -> None:
    manifest: dict[str, object] = {"name": name, "version": "1.0.0", **fields}
    files = {
        "package.json": json.dumps(manifest),
        "index.js": f"module.exports = 'hello from {name}'\n",
        "cli.js": "#!/usr/bin/env node\nconsole.log(require('./index.js'))\n",
    }
    content, path = tarball("package", files), f"{name}/-/{name.split('/')[-1]}-1.0.0.tgz"
    manifest["dist"] = {
        "tarball": f"https://npm.corp.test/{path}",
        "shasum": hashlib.sha1(content).hexdigest(),
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode(),
    }
    listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}
    put(f"npm/{name}/index.json", json.dumps(listing | {"time": {"1.0.0": "2020-01-01T00:00:00Z"}}))
    put(f"npm/{path}", content)


def wheel(index: str, name: str) -> None:
    info = f"{name}-1.0.dist-info"
    files = {
        f"{name}.py": f"def main():\n    print('hello from {name}')\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    content, file = zipped(files), f"{name}-1.0-py3-none-any.whl"
    link = f'<a href="{file}#sha256={hashlib.sha256(content).hexdigest()}">{file}</a>'
    put(f"pypi/{index}/{name}/index.html", f"<!DOCTYPE html><html><body>{link}</body></html>")
    put(f"pypi/{index}/{name}/{file}", content)


def go_module() -> None:
    files = {
        "go.mod": "module corp.test/greet\n\ngo 1.19\n",
        "greet.go": 'package greet\n\nconst Hello = "hello from greet"\n',
        "cmd/greet/main.go": 'package main\n\nfunc main() { println("hello") }\n',
    }
    versions = "go/corp.test/greet/@v"
    put(f"{versions}/list", "v1.0.0\n")
    put(f"{versions}/v1.0.0.info", '{"Version": "v1.0.0"}')
    put(f"{versions}/v1.0.0.mod", files["go.mod"])
    in_folder = {f"corp.test/greet@v1.0.0/{name}": text for name, text in files.items()}
    put(f"{versions}/v1.0.0.zip", zipped(in_folder))


def crate() -> None:
    files = {
        "Cargo.toml": '[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"\n',
        "src/lib.rs": 'pub const HELLO: &str = "hello from greet";\n',
    }
    content = tarball("greet-1.0.0", files)
    entry = {"name": "greet", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False}
    put("crates/config.json", '{"dl": "https://crates.corp.test/files"}')
    put("crates/gr/ee/greet", json.dumps(entry | {"cksum": hashlib.sha256(content).hexdigest()}))
    put("crates/files/greet/1.0.0/download", content)


for package in ("greet", "pad", "@corp/billing"):
    npm(package, bin={package.split("/")[-1]: "cli.js"})
npm("scripted", scripts={"postinstall": "touch ran-its-script"})
wheel("simple", "greet")
wheel("private", "billing")
wheel("staging", "preview")
go_module()
crate()
put("www/index.html", "<title>Corp</title><h1>hello from www</h1>\n")
