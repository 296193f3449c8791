"""Protobuf types, in a pool for each service: two services may have different files of one name."""

import base64
import importlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from reach_core.words import did_you_mean
from registry.connectors.errors import Misconfigured

MOST_FILES = 2000
STANDARD_FILES = {
    f"google/protobuf/{name}.proto": f"google.protobuf.{name}_pb2"
    for name in (
        *("any", "api", "descriptor", "duration", "empty", "field_mask"),
        *("source_context", "struct", "timestamp", "type", "wrappers"),
    )
}
# For each kind of element: the lists that hold its named children.
NAMED_CHILDREN = {
    "FileDescriptorProto": ("message_type", "enum_type", "service"),
    "DescriptorProto": ("field", "nested_type", "enum_type"),
    "ServiceDescriptorProto": ("method",),
}

FindFile = Callable[[str], FileDescriptorProto | None]


class Types:
    """One file, with everything that it imports."""

    def __init__(self, file: FileDescriptorProto, find_file: FindFile) -> None:
        self.pool = DescriptorPool()
        self._files: dict[str, FileDescriptorProto] = {}
        try:
            self._add(file, find_file)
        except (TypeError, RecursionError) as error:
            message = "The service's descriptors do not fit together."
            raise Misconfigured(message, details=str(error)) from None

    def method(self, path: str) -> MethodDescriptor:
        service, name = path.split("/")
        try:
            methods = self.pool.FindServiceByName(service).methods_by_name
        except KeyError:
            raise no_such(service) from None
        if name not in methods:
            raise Misconfigured(f"{service} has no method {name}.{did_you_mean(name, methods)}")
        found: MethodDescriptor = methods[name]
        if found.client_streaming:
            raise Misconfigured(f"{name} takes a stream of requests, which a tool cannot send.")
        return found

    @cached_property
    def comments(self) -> dict[str, str]:
        """By full name. Only descriptors that were made with source info have any."""
        found: dict[str, str] = {}
        for file in self._files.values():
            notes = {
                tuple(place.path): " ".join(
                    (place.leading_comments + place.trailing_comments).split()
                )
                for place in file.source_code_info.location
            }
            found |= {name: notes[path] for name, path in symbols(file) if notes.get(path)}
        return found

    def _add(self, file: FileDescriptorProto, find_file: FindFile) -> None:
        self._files[file.name] = file
        if len(self._files) > MOST_FILES:
            raise Misconfigured(f"The service's types span more than {MOST_FILES} files.")
        for name in file.dependency:
            if name not in self._files:
                self._add(_standard_file(name) or find_file(name) or _missing(name), find_file)
        self.pool.AddSerializedFile(file.SerializeToString())


class DescriptorSet:
    def __init__(self, files: Sequence[FileDescriptorProto]) -> None:
        self._files = list(files)
        self._types: dict[int, Types] = {}

    @property
    def services(self) -> list[str]:
        names = (_dotted(file.package, each.name) for file in self._files for each in file.service)
        return list(dict.fromkeys(names))

    def types_of(self, symbol: str) -> Types:
        position = self._positions.get(symbol)
        if position is None:
            raise no_such(symbol, did_you_mean(symbol, self.services))
        if position not in self._types:
            # Sets that were joined end to end may repeat a name. protoc writes a file's imports
            # just before it, so the nearest earlier file wins.
            likeliest_last = [*reversed(self._files[position:]), *self._files[:position]]
            by_name = {file.name: file for file in likeliest_last}
            self._types[position] = Types(self._files[position], by_name.get)
        return self._types[position]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, file in enumerate(self._files) for name, _ in symbols(file)}


@lru_cache(maxsize=32)
def read_descriptor_set(encoded: str) -> DescriptorSet:
    try:
        read = DescriptorSet(FileDescriptorSet.FromString(base64.b64decode(encoded)).file)
    except (ValueError, DecodeError):
        advice = "Make one with: protoc --include_imports --descriptor_set_out=FILE"
        raise ValueError(f"This is not a descriptor set. {advice}") from None
    if not read.services:
        raise ValueError("The descriptor set has no service.")
    return read


def symbols(file: FileDescriptorProto) -> Iterator[tuple[str, tuple[int, ...]]]:
    """The full name of everything that a file defines, and the path by which comments find it."""
    unseen: list[tuple[Any, str, tuple[int, ...]]] = [(file, file.package, ())]
    while unseen:
        element, prefix, path = unseen.pop()
        for key in NAMED_CHILDREN.get(element.DESCRIPTOR.name, ()):
            number = element.DESCRIPTOR.fields_by_name[key].number
            for index, child in enumerate(getattr(element, key)):
                unseen.append((child, _dotted(prefix, child.name), (*path, number, index)))
                yield unseen[-1][1:]


def no_such(symbol: str, advice: str = "") -> Misconfigured:
    return Misconfigured(f"The server's descriptors have no {symbol}.{advice}")


def _dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name


def _standard_file(name: str) -> FileDescriptorProto | None:
    if name not in STANDARD_FILES:
        return None
    described = importlib.import_module(STANDARD_FILES[name]).DESCRIPTOR
    return FileDescriptorProto.FromString(described.serialized_pb)


def _missing(name: str) -> FileDescriptorProto:
    raise Misconfigured(f"The descriptors lack {name}. A descriptor set needs --include_imports.")
