"""Drives an interactive shell on a real pty. The arguments are the wrapper for each program."""

import fcntl
import os
import pty
import select
import struct
import sys
import termios

PROGRAM = """
import os, select, signal, sys
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"got-int\\n"))
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"width-%d\\n" % os.get_terminal_size()[0]))
open("/dev/tty").close()
print("ready", os.path.exists(os.ttyname(0)), flush=True)
while not select.select([0], [], [], 0.05)[0]:
    pass
print("read-" + input(), flush=True)
sys.exit(3)
"""

with open("program.py", "w") as source:
    source.write(PROGRAM)
pid, terminal = pty.fork()
if pid == 0:
    os.execvpe("bash", ["bash", "--norc", "-i"], {**os.environ, "PS1": "prompt>"})
unread = b""


def expect(text):
    global unread
    while text not in unread:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"waited for {text!r}, and saw {unread!r}")
        unread += os.read(terminal, 4096)
    unread = unread.split(text, 1)[1]


def send(keys, reply):
    os.write(terminal, keys)
    expect(reply)


expect(b"prompt>")
send(" ".join(sys.argv[1:]).encode() + b" python3 program.py\n", b"ready True")
send(b"\x03", b"got-int")
fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 30, 123, 0, 0))
expect(b"width-123")
send(b"\x1a", b"Stopped")
expect(b"prompt>")
send(b"fg\n", b"program.py")
send(b"word\n", b"read-word")
expect(b"prompt>")
send(b"echo status-$?\n", b"status-3")
