MZ = "The first bytes of a Windows program. The kernel hands such a file to /init, here Python."

import os  # noqa: E402
import socket  # noqa: E402

print("/init is running", flush=True)
interop = socket.socket(socket.AF_UNIX)
interop.connect(os.environ.get("WSL_INTEROP", "/run/WSL/1_interop"))
print(interop.recv(100).decode())
