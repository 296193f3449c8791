"""Calls a gRPC service, whose types come from reflection or a descriptor set."""

try:
    import grpc_reflection.v1alpha.reflection_pb2_grpc  # noqa: F401
except ImportError:
    raise ImportError(
        'gRPC is an extra. Install it in the checkout with: pip install ".[grpc]"'
    ) from None
