"""init.py nat|mirrored COMMAND...: runs it below what WSL's init provides.

That is an interop server under /run/WSL and, with mirrored networking, a seccomp listener.
"""
import ctypes
import os
import socket
import struct
import subprocess
import sys
import threading

PATH = "/run/WSL/1_interop"


def take_the_listener() -> None:
    allow = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0x7FFF0000))
    program = struct.pack("HP", 1, ctypes.addressof(allow))
    seccomp, set_filter, new_listener = 317, 1, 8
    if ctypes.CDLL(None).syscall(seccomp, set_filter, new_listener, program) < 0:
        sys.exit("cannot take the seccomp listener")


def serve(server: socket.socket) -> None:
    while True:
        with server.accept()[0] as client:
            client.sendall(b"started on Windows")


os.makedirs(os.path.dirname(PATH), exist_ok=True)
interop = socket.socket(socket.AF_UNIX)
interop.bind(PATH)
os.chmod(PATH, 0o777)
interop.listen()
threading.Thread(target=serve, args=[interop], daemon=True).start()
if sys.argv[1] == "mirrored":
    take_the_listener()
status = subprocess.call(sys.argv[2:])
os.unlink(PATH)
sys.exit(status)
