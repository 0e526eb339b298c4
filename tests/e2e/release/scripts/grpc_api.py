"""grpc_api.py PROTOC FOLDER: Prints each method, field and enum value in the descriptors."""

import collections
import pathlib
import subprocess
import sys

# Only the programs of one install speak these to each other.
PRIVATE = {"launch.proto", "gateway.proto"}

protoc, folder = sys.argv[1], pathlib.Path(sys.argv[2])


def read_descriptors():
    """Every message becomes a dictionary of lists."""
    files = sorted(map(str, folder.glob("safehouse/**/*.proto")))
    binary = subprocess.check_output([protoc, f"-I{folder}", "-o/dev/stdout", *files])
    decode = ["--decode=google.protobuf.FileDescriptorSet", "google/protobuf/descriptor.proto"]
    stack = [collections.defaultdict(list)]
    for line in subprocess.check_output([protoc, *decode], input=binary).decode().splitlines():
        key, _, value = line.strip().partition(" ")
        if key == "}":
            stack.pop()
        elif value == "{":
            stack[-1][key].append(collections.defaultdict(list))
            stack.append(stack[-1][key][-1])
        else:
            stack[-1][key.rstrip(":")].append(value.strip('"').lstrip("."))
    return stack[0]


def print_types(scope, parent):
    for enum in parent["enum_type"]:
        for value in enum["value"]:
            print(f"enum {scope}.{enum['name'][0]}.{value['name'][0]} = {value['number'][0]}")
    for message in parent["message_type"] + parent["nested_type"]:
        name = f"{scope}.{message['name'][0]}"
        print("message", name)
        for field in message["field"]:
            words = ["repeated"] if field["label"] == ["LABEL_REPEATED"] else []
            words += field["type_name"] or [field["type"][0].removeprefix("TYPE_").lower()]
            for index in field["oneof_index"]:
                words += ["in", message["oneof_decl"][int(index)]["name"][0]]
            print(f"field {name}.{field['name'][0]} = {field['number'][0]}", *words)
        print_types(name, message)


def side(method, message, streaming):
    return ("stream " if method[streaming] == ["true"] else "") + method[message][0]


for file in read_descriptors()["file"]:
    if pathlib.Path(file["name"][0]).name in PRIVATE:
        continue
    package = file["package"][0]
    for service in file["service"]:
        for method in service["method"]:
            request = side(method, "input_type", "client_streaming")
            response = side(method, "output_type", "server_streaming")
            print(f"rpc {package}.{service['name'][0]}/{method['name'][0]} ({request}) {response}")
    print_types(package, file)
