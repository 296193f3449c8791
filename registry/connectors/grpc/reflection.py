"""Asks a server for its services and their types."""

from collections.abc import Callable
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha import reflection_pb2

from registry.connectors.errors import ConnectorError, Misconfigured, Throttled, Unreachable
from registry.connectors.grpc.descriptors import Types, no_such, symbols

# The two versions differ only in name.
PATHS = tuple(
    f"grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
    for version in ("v1", "v1alpha")
)


class Reflection:
    def __init__(self, ask: Callable[[str, bytes], bytes]) -> None:
        self._ask = ask
        self._paths = list(PATHS)

    @property
    def services(self) -> list[str]:
        return [each.name for each in self._about(list_services="").list_services_response.service]

    def types_of(self, symbol: str) -> Types:
        files = self._files(file_containing_symbol=symbol)

        def find_file(name: str) -> FileDescriptorProto | None:
            if name not in files:
                files.update(self._files(file_by_filename=name) | files)
            return files.get(name)

        for file in list(files.values()):
            if symbol in dict(symbols(file)):
                return Types(file, find_file)
        raise no_such(symbol)

    def _files(self, **question: str) -> dict[str, FileDescriptorProto]:
        encoded = self._about(**question).file_descriptor_response.file_descriptor_proto
        return {file.name: file for file in map(FileDescriptorProto.FromString, encoded)}

    def _about(self, **question: str) -> Any:
        request = reflection_pb2.ServerReflectionRequest(**question).SerializeToString()
        while self._paths:
            try:
                answer = self._ask(self._paths[0], request)
                return reflection_pb2.ServerReflectionResponse.FromString(answer)
            except (Unreachable, Throttled):
                raise
            except ConnectorError as failure:
                if failure.status != 501:
                    # Whatever went wrong, the call itself has not been sent.
                    kind = Unreachable if failure.backend_at_fault else Misconfigured
                    message = f"The server's types cannot be read. {failure.message}"
                    raise kind(message, details=failure.details) from None
                del self._paths[0]
        raise Misconfigured("The server has no reflection. Give the connector a descriptor set.")
