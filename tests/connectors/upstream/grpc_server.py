"""A real gRPC server on loopback, for the services in protos/."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from pathlib import Path

import grpc
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.reflection import ReflectionServicer, enable_server_reflection
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest as Question
from grpc_tools import protoc

from tests.support.environment import SCRATCH


@cache
def descriptor_set(package):
    made = SCRATCH / f"{package}.pb"
    folders = (Path(__file__).parent / "protos" / package, files("grpc_tools") / "_proto")
    options = ["--include_imports", "--include_source_info", f"--descriptor_set_out={made}"]
    assert (
        protoc.main(["protoc", *(f"-I{each}" for each in folders), *options, "orders.proto"]) == 0
    )
    return made.read_bytes()


@cache
def pool_of(package):
    pool = DescriptorPool()
    for file in FileDescriptorSet.FromString(descriptor_set(package)).file:
        pool.Add(file)
    return pool


def message(name):
    return GetMessageClass(pool_of(name.partition(".")[0]).FindMessageTypeByName(name))


def _reflection_v1(package):
    """The library has only v1alpha, whose messages are the same."""
    answer = ReflectionServicer([f"{package}.Orders"], pool_of(package)).ServerReflectionInfo
    method = grpc.stream_stream_rpc_method_handler(
        answer, Question.FromString, lambda reply: reply.SerializeToString()
    )
    service = "grpc.reflection.v1.ServerReflection"
    return grpc.method_handlers_generic_handler(service, {"ServerReflectionInfo": method})


class GrpcServer(grpc.GenericRpcHandler):
    def __init__(self, package="shop", port=0, reflection=True, credentials=None):
        # The method, the request's bytes and the metadata of each call, and who made it.
        self.received, self.peers, self.released = [], set(), threading.Event()
        self._server = server = grpc.server(ThreadPoolExecutor(16), [self])
        self.admits = lambda authorization: True
        if reflection == "v1":
            server.add_generic_rpc_handlers([_reflection_v1(package)])
        elif reflection:
            enable_server_reflection([f"{package}.Orders"], server, pool_of(package))
        address = f"127.0.0.1:{port}"
        if credentials:
            self.port = server.add_secure_port(address, credentials)
        else:
            self.port = server.add_insecure_port(address)
        self.target = f"127.0.0.1:{self.port}"
        server.start()

    def transport(self, method, **settings):
        return {"type": "grpc", "target": self.target, "method": method, **settings}

    def service(self, details):
        if ".Orders/" not in details.method:
            return None

        def answer(request, context):
            self.received.append((details.method, request, dict(context.invocation_metadata())))
            if not self.admits(self.received[-1][2].get("authorization")):
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "Who is that?")
            self.peers.add(context.peer())
            is_scripted = details.method.endswith(("/Act", "/Stream"))
            yield from self._act(request, context) if is_scripted else [request]

        return grpc.unary_stream_rpc_method_handler(answer)

    def stop(self):
        self._server.stop(None).wait()
        self.released.set()

    def _act(self, request, context):
        script = message("shop.Script").FromString(request)
        for number in range(script.count):
            order = message("shop.Order")(id=number, customer_name="x" * script.size)
            yield order.SerializeToString()
        if script.hang:
            self.released.wait(60)
        if script.code:
            context.abort(grpc.StatusCode[script.code], "The server's own words.")
