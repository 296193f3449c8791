"""Makes a tool of each unary and server-streaming method of a gRPC server."""

from collections import Counter
from collections.abc import Iterator

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions

from registry.connectors.errors import Misconfigured
from registry.connectors.grpc import schemas
from registry.connectors.grpc.connector import GrpcConnector
from registry.connectors.grpc.descriptors import Types
from registry.importers.base import Catalogue, Offered, ServerImporter, Skipped

STANDARD_SERVICES = ("grpc.reflection.", "grpc.health.", "grpc.channelz.")
CLAIMS_TO_READ = "The server says that it has no side effects. Set action: read if that is so."


def discover(connector: GrpcConnector, deadline: float) -> Catalogue:
    catalogue, descriptors = Catalogue(), connector.descriptors(deadline)
    services = [name for name in descriptors.services if not name.startswith(STANDARD_SERVICES)]
    short_names = Counter(name.rpartition(".")[2] for name in services)
    for service in services:
        short = service.rpartition(".")[2]
        try:
            types = descriptors.types_of(service)
        except Misconfigured as fault:
            catalogue.skipped.append(Skipped(service, fault.message))
            continue
        for method in types.pool.FindServiceByName(service).methods:
            path = f"{service}/{method.name}"
            name = f"{short if short_names[short] == 1 else service}_{method.name}"
            try:
                catalogue.tools.append(_offered(path, name, types.method(path), types))
            except Misconfigured as fault:
                catalogue.skipped.append(Skipped(path, fault.message))
    return catalogue


def _offered(path: str, name: str, method: MethodDescriptor, types: Types) -> Offered:
    comments, streamed = types.comments, method.server_streaming
    takes, gives = method.input_type, method.output_type
    plain = f"Calls {path}, which gives {'a list of ' if streamed else ''}{gives.name}."
    tool = {
        "description": comments.get(method.full_name, plain),
        "tags": [method.containing_service.name],
        "input_schema": schemas.input_schema(takes, comments),
        "output_schema": schemas.output_schema(gives, comments, streamed=streamed),
        "transport": {"method": path},
    }
    return Offered(path, name, tool, tuple(_notes(method.GetOptions())))


def _notes(options: MethodOptions) -> Iterator[str]:
    if options.idempotency_level == MethodOptions.NO_SIDE_EFFECTS:
        yield CLAIMS_TO_READ
    if options.deprecated:
        yield "It is deprecated."


IMPORTER = ServerImporter("target", discover)
