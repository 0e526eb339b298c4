"""ci_servers.py ADDRESS: the set's source, an API and a collector, on one HTTPS port.

It serves the current folder, and appends what it is sent to files there.
"""

import http.server
import pathlib
import ssl
import sys


class Handler(http.server.SimpleHTTPRequestHandler):
    def answer(self, status, file, data):
        with open(file, "ab") as out:
            out.write(data + b"\n")
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        if self.path != "/api":
            return super().do_GET()
        request = f"{self.headers['Host']} {self.headers['x-api-key']}"
        return self.answer(200, "requests", request.encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if pathlib.Path("outage").exists():
            self.answer(503, "rejected", body)
        else:
            self.answer(200, "records", body)

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer((sys.argv[1], 443), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("/matrix/server.pem", "/matrix/server.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
