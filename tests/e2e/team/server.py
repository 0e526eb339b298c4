"""A loopback server for the team tests. It works in a folder, and writes its port there.

GET:   serves site/ with ETags, and logs "STATUS PATH" to requests. Cuts short a file named in cut.
POST:  decodes with the official definitions into received, and each body into lines. While refuse
       exists it answers as that says: "STATUS [RETRY_AFTER]", "partial", or else 503.
It speaks TLS if the folder has a cert.pem.
"""

import hashlib
import json
import os
import pathlib
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

folder = pathlib.Path(sys.argv[1])


def append(name, line):
    with open(folder / name, "a") as file:
        file.write(line + "\n")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", etag=None, cut=False, retry_after=None):
        append("requests", f"{status} {self.path}")
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if etag:
            self.send_header("ETag", etag)
        if retry_after:
            self.send_header("Retry-After", retry_after)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def do_GET(self):
        file = folder / "site" / self.path.lstrip("/")
        if not file.is_file():
            return self.answer(404)
        body = file.read_bytes()
        etag = f'"{hashlib.sha256(body).hexdigest()}"'
        if self.headers["If-None-Match"] == etag:
            return self.answer(304)
        cut = folder / "cut"
        self.answer(200, body, etag, cut.exists() and cut.read_text().strip() == file.name)

    def do_POST(self):
        from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as otlp

        body = self.rfile.read(int(self.headers["Content-Length"]))
        if (folder / "refuse").exists():
            status, *wait = (folder / "refuse").read_text().split() or ["503"]
            if status != "partial":
                return self.answer(int(status), retry_after=wait and wait[0])
            response = otlp.ExportLogsServiceResponse()
            response.partial_success.rejected_log_records = 1
            response.partial_success.error_message = "too old"
            return self.answer(200, response.SerializeToString())
        assert self.headers["Content-Type"] == "application/x-protobuf"
        request = otlp.ExportLogsServiceRequest.FromString(body)
        request.DiscardUnknownFields()
        assert request.ByteSize() == len(body), "a field that OTLP does not have"
        for logs in request.resource_logs:
            for record in logs.scope_logs[0].log_records:
                append("lines", record.body.string_value)
                fields = json.loads(record.body.string_value)
                for pair in [*logs.resource.attributes, *record.attributes]:
                    fields[pair.key] = getattr(pair.value, pair.value.WhichOneof("value"))
                fields.update(path=self.path, token=self.headers["X-Token"])
                fields.update(event=record.event_name)
                append("received", json.dumps(fields))
        self.answer(200)


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
if (folder / "cert.pem").exists():
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    server.socket = context.wrap_socket(server.socket, server_side=True)
(folder / "port.new").write_text(str(server.server_port))
os.rename(folder / "port.new", folder / "port")
server.serve_forever()
