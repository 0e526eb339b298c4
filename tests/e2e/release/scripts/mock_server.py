"""An API over TLS on port 8443, and a receiver of exported logs on port 4318, both on loopback."""

import pathlib
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

home = pathlib.Path.home()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self):
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def do_GET(self):
        with open(home / "received", "a") as file:
            print(self.path, self.headers["Authorization"] or self.headers["X-Key"], file=file)
        self.answer()

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer()


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(home / "mock.pem", home / "mock.key")
api = ThreadingHTTPServer(("127.0.0.1", 8443), Handler)
api.socket = context.wrap_socket(api.socket, server_side=True)
receiver = ThreadingHTTPServer(("127.0.0.1", 4318), Handler)
threading.Thread(target=receiver.serve_forever, daemon=True).start()
print("ready", flush=True)
api.serve_forever()
