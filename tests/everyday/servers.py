"""The company's servers, on loopback: files from /srv/www, git with LFS, and GitHub's API.

It returns once it is listening, and serves in the background. Requests go to /srv/requests.log.
"""

import base64
import json
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote

TOKENS = ("npm_everyday" + "0" * 28, "ghp_everyday" + "0" * 28)
PULL_REQUEST = {"number": 7, "title": "Mend the build", "state": "OPEN"}
INDEXES = {"index.json": "application/json", "index.html": "text/html"}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: Any) -> None:
        with open("/srv/requests.log", "a") as log:
            print(format % args, file=log)

    def reply(self, status: int, body: bytes = b"", kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        if status == 401:
            self.send_header("WWW-Authenticate", 'Basic realm="corp"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def read_body(self) -> bytes:
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def is_allowed(self, needs_token: bool) -> bool:
        """As on real servers, a wrong token is refused even where none is needed."""
        scheme, _, token = (self.headers["Authorization"] or "").partition(" ")
        if scheme == "Basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        return token in TOKENS if token else not needs_token

    def serve(self) -> None:
        host = self.headers["Host"].split(".")[0].split(":")[0]
        path, _, query = unquote(self.path).partition("?")
        body = self.read_body()
        pushes = "git-receive-pack" in self.path and not path.startswith("/open.git")
        if not self.is_allowed(pushes or host == "github" or path.startswith(("/@corp", "/priv"))):
            self.reply(401, b'{"error": "a token is needed", "message": "Bad credentials"}')
        elif host == "github":
            self.serve_github(path)
        elif host == "git" and "/info/lfs/" in path:
            self.serve_lfs(path, body)
        elif host == "git":
            self.serve_git(path, query, body)
        elif path.startswith("/maven/"):
            self.serve_file(Path("/usr/share/maven-repo" + path.removeprefix("/maven")))
        else:
            self.serve_file(Path(f"/srv/www/{host}{path}"))

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def serve_file(self, file: Path) -> None:
        for name, kind in INDEXES.items():
            if (file / name).is_file():
                return self.reply(200, (file / name).read_bytes(), kind)
        if file.is_file():
            return self.reply(200, file.read_bytes(), "application/octet-stream")
        self.reply(404, b"{}")

    def serve_github(self, path: str) -> None:
        pulls = {"totalCount": 1, "nodes": [PULL_REQUEST], "pageInfo": {"hasNextPage": False}}
        data = {"viewer": {"login": "dev"}, "repository": {"pullRequests": pulls}}
        answer: object = {"login": "dev"}
        if path.endswith("graphql"):
            answer = {"data": data}
        self.reply(200, json.dumps(answer).encode())

    def serve_lfs(self, path: str, body: bytes) -> None:
        stored = Path("/srv/lfs", Path(path).name)
        if path.endswith("/batch"):
            batch = json.loads(body)
            for item in batch["objects"]:
                address = f"https://git.corp.test{path.removesuffix('batch')}{item['oid']}"
                item["actions"] = {batch["operation"]: {"href": address}}
            self.reply(200, json.dumps(batch).encode(), "application/vnd.git-lfs+json")
        elif self.command == "PUT":
            stored.parent.mkdir(exist_ok=True)
            stored.write_bytes(body)
            self.reply(200)
        else:
            self.serve_file(stored)

    def serve_git(self, path: str, query: str, body: bytes) -> None:
        environment = {
            "GIT_PROJECT_ROOT": "/srv/git",
            "GIT_HTTP_EXPORT_ALL": "1",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
        }
        command = ["/usr/bin/git", "http-backend"]
        answer = subprocess.run(command, input=body, env=environment, capture_output=True).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.get("Status", "200")[:3]), content, headers.get("Content-Type", ""))


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain("/srv/server.pem", "/srv/server.key")
    ThreadingTCPServer.allow_reuse_address = True
    plain = ThreadingTCPServer(("127.0.0.1", 8081), Handler)
    # On macOS only root may bind a low port of a single address.
    secure = ThreadingTCPServer(("" if sys.platform == "darwin" else "127.0.0.1", 443), Handler)
    secure.socket = context.wrap_socket(secure.socket, True, do_handshake_on_connect=False)
    if os.fork() == 0:
        os.dup2(os.open("/srv/errors.log", os.O_WRONLY | os.O_CREAT), 2)
        threading.Thread(target=plain.serve_forever).start()
        secure.serve_forever()


if __name__ == "__main__":
    main()
