#!/usr/bin/env python3
"""Lists denials, or answers a request, through the gRPC API of Safehouse's daemon.

docs/api.md shows how to generate the modules that this imports from safehouse.v1.
"""

import argparse
import os
import pathlib
import sys
import urllib.parse

import grpc
from safehouse.v1 import events_pb2, requests_pb2, requests_pb2_grpc
from safehouse.v1 import sessions_pb2, sessions_pb2_grpc

Metadata = list[tuple[str, str]]

# "project" and "user" are left out, because the Answer call saves nothing.
CHOICES = {
    "once": events_pb2.CHOICE_ONCE,
    "session": events_pb2.CHOICE_SESSION,
    "no": events_pb2.CHOICE_NO,
}
TIMEOUT_SECONDS = 30


def state_directory() -> pathlib.Path:
    if chosen := os.environ.get("SAFEHOUSE_STATE_DIR"):
        return pathlib.Path(chosen).expanduser()
    if sys.platform == "darwin":
        return pathlib.Path.home() / "Library/Application Support/safehouse"
    base = pathlib.Path(os.environ.get("XDG_STATE_HOME", ""))
    return (base if base.is_absolute() else pathlib.Path.home() / ".local/state") / "safehouse"


def escaped(raw: bytes) -> str:
    """A session chooses its paths and its words, so they may hold commands for a terminal."""
    text = raw.decode(errors="backslashreplace")
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_fields(**fields: bytes) -> None:
    for name, value in fields.items():
        if value:
            print(f"  {name:<7} {escaped(value)}")


def list_denials(channel: grpc.Channel, token: Metadata, session: str) -> None:
    query = sessions_pb2.DenialQuery(session=session, limit=20)
    sessions = sessions_pb2_grpc.SessionsStub(channel)
    for batch in sessions.Denials(query, metadata=token, timeout=TIMEOUT_SECONDS):
        for folded in batch.denials:
            denial = folded.denial
            operation = events_pb2.Operation.Name(denial.operation).removeprefix("OPERATION_")
            mark = " [not refused]" if denial.reported_change else ""
            print(f"{folded.session}{mark} {operation.lower()} {escaped(denial.target)}")
            print_fields(rule=denial.rule, fix=denial.fix, cost=denial.cost)


def ask_person(request: events_pb2.AccessRequest) -> str:
    kind = events_pb2.AccessRequest.Kind.Name(request.kind).lower()
    mark = " [sensitive]" if request.sensitive else ""
    print(f"{request.session}{mark} asks for: {kind} {escaped(request.target)}")
    print_fields(by=request.process, reason=request.reason, cost=request.cost)
    offered = [word for word, choice in CHOICES.items() if choice in request.choices]
    while (word := input(f"Answer ({', '.join(offered)}): ").strip()) not in offered:
        pass
    return word


def answer_request(channel: grpc.Channel, token: Metadata) -> None:
    requests = requests_pb2_grpc.RequestsStub(channel)
    # Sessions hold their refused calls only while this stream is open, so it outlives the answer.
    stream = requests.Watch(requests_pb2.WatchRequest(follow=True), metadata=token)
    for overview in stream:
        if overview.requests:
            request = overview.requests[0]
            word = ask_person(request)
            answer = events_pb2.RequestAnswer(id=request.id, choice=CHOICES[word])
            requests.Answer(answer, metadata=token, timeout=TIMEOUT_SECONDS)
            print(f"Answered: {word}")
            stream.cancel()
            return
    sys.exit("client.py: the daemon stopped before a request came")


def describe(error: grpc.RpcError) -> str:
    text = f"client.py: {escaped((error.details() or error.code().name).encode())}"
    if fix := dict(error.trailing_metadata() or ()).get("safehouse-fix"):
        return f"{text}\n  fix: {escaped(urllib.parse.unquote_to_bytes(fix))}"
    if error.code() == grpc.StatusCode.UNAVAILABLE:
        return f"{text}\n  fix: safehouse daemon start"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    denials = verbs.add_parser("denials", help="list the latest denials")
    denials.add_argument("session", nargs="?", default="", help="the id of one session")
    verbs.add_parser("answer", help="wait for a request, and ask you for the answer")
    arguments = parser.parse_args()

    try:
        # A socket's address holds about 100 bytes, which the whole path may exceed.
        os.chdir(state_directory())
        token = [("safehouse-token", pathlib.Path("token").read_text().strip())]
    except OSError as error:
        sys.exit(f"client.py: cannot read the token: {error}\n  fix: safehouse daemon start")

    try:
        with grpc.insecure_channel("unix:daemon.sock") as channel:
            if arguments.verb == "denials":
                list_denials(channel, token, arguments.session)
            else:
                answer_request(channel, token)
    except grpc.RpcError as error:
        sys.exit(describe(error))
    except (EOFError, KeyboardInterrupt):
        sys.exit("\nclient.py: nothing was answered")


if __name__ == "__main__":
    main()
