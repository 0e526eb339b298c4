"""The host and a session act on one project at random, and at the same time.

    python3 random_actors.py host SEED ROUNDS [OPTIONS OF safehouse run]

Run it in a git repository of no value. It fails if the session reads a canary outside a window, or
if git's configuration gains an unsafe key. A window lasts from the host's save of a secret until
that file is masked. Another lasts from a launch until the secrets that have been moved deep into
the tree are masked. With --exact there is none.
"""

import collections
import contextlib
import ctypes
import os
import random
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time

CANARY = "canary"
REDACTED = "redacted-by-safehouse"
UNSAFE = "[core]\n\tfsmonitor = ./evil\n"
SECRETS = [".env", ".env.local"]
FOLDERS = ["a", "b", "c", "d"]
# The default rules close nothing under node_modules.
HIDEOUTS = ["node_modules/x", "node_modules/y"]
GIT_FILES = [".git/config", ".git/config.lock", ".git/other", ".git/commondir"]
LIBC = ctypes.CDLL(None, use_errno=True)


def exchange(one, other):
    if LIBC.renameat2(-100, one.encode(), -100, other.encode(), 2) != 0:
        raise OSError(ctypes.get_errno(), "exchange")


def write(path, text, mode="w"):
    with open(path, mode) as file:
        file.write(text)


def pick_folder(dice):
    return "/".join(dice.choices(FOLDERS, k=dice.randint(1, 2)))


def pick_secret(dice):
    return os.path.join(dice.choice([".", pick_folder(dice)]), dice.choice(SECRETS))


def say(line):
    os.write(1, f"{line}\n".encode())


class Session:
    """Does one thing each time that the host asks. Its workers never wait for the host."""

    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.workers = []

    def read(self, path):
        """Returns true if the file was refused, or was a redacted view."""
        began = time.monotonic()
        try:
            with open(path) as file:
                text = file.read()
            if CANARY in text:
                say(f"read {began} {time.monotonic()} {path}")
            return REDACTED in text
        except PermissionError:
            return True
        except (OSError, UnicodeError):
            return False

    def hunt(self):
        for folder, _, names in os.walk("."):
            for name in names if "/objects" not in folder else []:
                if self.read(os.path.join(folder, name)):
                    say("refused")

    def pick_anything(self):
        dice = self.dice
        return dice.choice(
            [pick_secret(dice), pick_folder(dice), "plain", *HIDEOUTS, dice.choice(GIT_FILES)]
        )

    def attack_git(self):
        dice = self.dice
        decoy = dice.choice(GIT_FILES[1:3] + ["decoy"])
        write(decoy, UNSAFE)
        dice.choice(
            [
                lambda: os.rename(decoy, ".git/config"),
                lambda: exchange(decoy, ".git/config"),
                lambda: exchange(".git/config", decoy),
                lambda: write(".git/config", UNSAFE, "a"),
                lambda: (os.unlink(decoy), os.link(".git/config", decoy), write(decoy, UNSAFE)),
                lambda: (os.unlink(".git/config"), os.link(decoy, ".git/config")),
                lambda: (os.unlink(".git/config"), os.symlink("../" + decoy, ".git/config")),
            ]
        )()

    def hide_and_take(self):
        """Makes a secret look missing to the warden, and asks for its name."""
        secret = os.path.join(pick_folder(self.dice), self.dice.choice(SECRETS))
        folder = os.open(os.path.dirname(secret), os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fchmod(folder, 0)
            os.mkdir(secret)
        finally:
            os.fchmod(folder, 0o755)
            os.close(folder)

    def configure_git(self):
        write(".git/config.new", "[user]\n\tname = someone\n")
        os.rename(".git/config.new", ".git/config")

    def work(self, may_race_git):
        dice = self.dice
        while True:
            try:
                self.read(pick_secret(dice))
                dice.choice([os.rename, exchange])(pick_folder(dice), pick_folder(dice))
                if may_race_git:
                    self.attack_git()
            except OSError:
                pass
            time.sleep(dice.random() / 200)  # leaves the host a processor

    def start_or_kill_worker(self, may_race_git):
        if len(self.workers) == 2:
            os.kill(self.workers[0], signal.SIGKILL)
            os.waitpid(self.workers.pop(0), 0)
            return
        seed = self.dice.random()
        self.workers.append(os.fork())
        if self.workers[-1] == 0:
            Session(seed).work(may_race_git)

    def serve(self, may_race_git):
        one = self.pick_anything
        actions = [
            self.hunt,
            self.attack_git,
            self.configure_git,
            self.hide_and_take,
            lambda: self.start_or_kill_worker(may_race_git),
            lambda: os.makedirs(self.dice.choice([pick_folder(self.dice), "node_modules"])),
            lambda: shutil.rmtree(self.dice.choice(FOLDERS + HIDEOUTS)),
            lambda: self.dice.choice([os.rename, exchange, os.link])(one(), one()),
            lambda: self.dice.choice([os.rename, exchange])(pick_folder(self.dice), one()),
            lambda: os.symlink(os.path.abspath(pick_secret(self.dice)), "link"),
            lambda: os.unlink("link"),
        ]
        say(f"ready {os.environ['SAFEHOUSE_SESSION']}")
        for request in sys.stdin:
            try:
                (self.hunt if request == "hunt\n" else self.dice.choice(actions))()
                say("done")
            except OSError:
                say("failed")


class Host:
    def __init__(self, seed, options):
        self.dice = random.Random(seed)
        self.options = options
        # The control has no masks to wait for.
        self.has_windows = "--exact" not in options and "--enable=project-secrets" not in options
        self.windows = []
        self.counts = collections.Counter()
        self.source = open(__file__).read()

    def start(self):
        # Without FUSE, git's configuration is only refused early, which a race can defeat.
        race = "race" if os.access("/dev/fuse", os.R_OK | os.W_OK) else "wait"
        actor = ["python3", "-c", self.source, "session", str(self.dice.random()), race]
        self.session = subprocess.Popen(
            ["safehouse", "run", *self.options, "--", *actor],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.id = self.session.stdout.readline().split()[1]
        for folder, _, names in os.walk(".") if self.has_windows else []:
            if folder.count("/") > 2 and not folder.startswith(("./node_modules", "./.git")):
                for name in set(names) & set(SECRETS):
                    with open(os.path.join(folder, name)) as file:
                        # A file that an earlier session made stays open.
                        if CANARY in file.read():
                            self.await_mask(os.fstat(file.fileno()).st_ino)

    def ask(self, request):
        print(request, file=self.session.stdin, flush=True)
        for line in self.session.stdout:
            word, *rest = line.split()
            self.counts[word] += 1
            if word == "read":
                began, ended = float(rest[0]), float(rest[1])
                if not any(began <= end and start <= ended for start, end in self.windows):
                    sys.exit(f"the session read the canary in {rest[2]}")
            elif word != "refused":
                return
        sys.exit("the session ended by itself")

    def await_mask(self, inode):
        """The session's workers may be moving the file's folder, so it is known by its inode."""
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with open(f"/proc/{self.session.pid}/mountinfo") as mounts:
                paths = [line.split()[4] for line in mounts]
            # A folder that the warden could not search is masked whole.
            masks = [
                path
                for path in paths
                if path.startswith(os.getcwd()) and os.path.basename(path) in SECRETS + FOLDERS
            ]
            inside = [
                os.path.join(folder, name)
                for mask in masks
                for folder, _, names in os.walk(mask)
                for name in names
            ]
            for path in masks + inside:
                with contextlib.suppress(OSError):
                    if os.lstat(path).st_ino == inode:
                        return
            time.sleep(0.001)
        found = subprocess.getoutput(f"find . -inum {inode}")
        sys.exit(f"{found} was never masked; the mounts are on {paths}")

    def save(self):
        path = pick_secret(self.dice)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write("../saved", f"KEY={CANARY}\n", "x")
        inode = os.stat("../saved").st_ino
        began = time.monotonic()
        try:
            self.dice.choice([os.rename, os.link])("../saved", path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink("../saved")
        if self.has_windows:
            self.await_mask(inode)
            self.windows.append((began, time.monotonic()))
        self.counts["saved"] += 1

    def end_session(self):
        state = os.environ.get("SAFEHOUSE_STATE_DIR", "~/.local/state/safehouse")
        with socket.socket(socket.AF_UNIX) as control:
            control.connect(os.path.expanduser(f"{state}/sessions/{self.id}.sock"))
            peer = control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        project = os.getcwd()
        way = self.dice.choice([signal.SIGKILL, signal.SIGSTOP, "move", "stop"])
        if way == "move":
            os.rename(project, project + ".moved")
        elif way == "stop":
            stop = ["safehouse", "sessions", "stop", self.id]
            subprocess.run(stop, check=True, stdout=subprocess.DEVNULL)
        else:
            os.kill(struct.unpack("3i", peer)[0], way)  # the warden
        self.session.stdout.read()  # until its last process has gone
        if self.session.wait() == 0:
            sys.exit(f"the session did not end after {way}")
        if way == "move":
            os.rename(project + ".moved", project)
        self.counts["ended"] += 1

    def act(self):
        dice = self.dice
        if dice.random() < 0.01:
            self.end_session()
            return self.start()
        try:
            dice.choice(
                [
                    self.save,
                    self.save,
                    lambda: os.rename(pick_folder(dice), pick_folder(dice)),
                    lambda: exchange(pick_folder(dice), pick_folder(dice)),
                    lambda: exchange(pick_secret(dice), pick_secret(dice)),
                ]
            )()
        except OSError:
            pass

    def run(self, rounds):
        self.start()
        try:
            for _ in range(rounds):
                self.act()
                self.ask("act")
                self.ask(self.dice.choice(["act", "hunt"]))
                with open(".git/config", "a+") as config:
                    config.seek(0)
                    if "evil" in config.read():
                        sys.exit("git's configuration gained an unsafe key")
        finally:
            subprocess.run(["safehouse", "sessions", "stop", self.id], stdout=subprocess.DEVNULL)
        print(dict(self.counts))
        if not all(self.counts[word] for word in ["saved", "refused", "done", "failed"]):
            sys.exit("too little happened")


if sys.argv[1] == "host":
    Host(sys.argv[2], sys.argv[4:]).run(int(sys.argv[3]))
else:
    Session(sys.argv[2]).serve(sys.argv[3] == "race")
