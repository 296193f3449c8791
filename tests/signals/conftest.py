import gzip
import json
from dataclasses import dataclass

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.backend import Answer, Backend
from tests.support.gateway import Gateway
from tests.support.staff import Manager
from tests.support.waiting import eventually

METRICS_TOKEN = "metrics-token-for-the-tests"
BACKEND_TOKEN = "backend-token-91c4"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    failed: bool
    start: int
    end: int
    attributes: dict
    resource: dict
    links: list


def _values(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


class Collector(Backend):
    """An OTLP/HTTP receiver."""

    def __init__(self):
        super().__init__()
        self.on("/v1/traces", Answer(b"", headers={"Content-Type": "application/x-protobuf"}))

    def bodies(self):
        return [gzip.decompress(request.body) for request in list(self.received)]

    def spans(self):
        for body in self.bodies():
            for group in ExportTraceServiceRequest.FromString(body).resource_spans:
                for span in (span for scope in group.scope_spans for span in scope.spans):
                    yield Span(
                        span.name,
                        span.trace_id.hex(),
                        span.span_id.hex(),
                        span.parent_span_id.hex(),
                        span.status.code == span.status.STATUS_CODE_ERROR,
                        span.start_time_unix_nano,
                        span.end_time_unix_nano,
                        _values(span.attributes),
                        _values(group.resource.attributes),
                        [link.span_id.hex() for link in span.links],
                    )

    def trace(self, trace_id, count):
        def arrived():
            spans = [span for span in self.spans() if span.trace == trace_id]
            return len(spans) >= count and sorted(spans, key=lambda span: span.start)

        return eventually(arrived)


class Watched(Gateway):
    """A gateway of two web processes that exports spans."""

    def __init__(self, home):
        self.collector, self.backend = Collector(), Backend()
        super().__init__(
            home,
            REACH_WEB_PROCESSES="2",
            REACH_LOG_LEVEL="Debug",
            REACH_METRICS_TOKEN=METRICS_TOKEN,
            OTEL_EXPORTER_OTLP_ENDPOINT=self.collector.url,
            OTEL_EXPORTER_OTLP_HEADERS="x-team=ops",
            OTEL_EXPORTER_OTLP_COMPRESSION="gzip",
            OTEL_SERVICE_NAME="gateway-under-test",
            OTEL_BSP_SCHEDULE_DELAY="50",
        )

    def configure(self):
        def tool(name, lane="worker", **transport):
            auth = {"type": "api_token", "token": BACKEND_TOKEN}
            transport = self.backend.transport(f"/{name}", auth=auth, **transport)
            return {"tool_id": name, "description": "A test.", "lane": lane, "transport": transport}

        tools = [tool("read"), tool("inline", "inline"), tool("write", method="POST")]
        steps = [{"id": "first", "tool": "read"}, {"id": "second", "tool": "write"}]
        tools += [tool("held"), {"tool_id": "ask", "transport": {"type": "agent", "agent": "aide"}}]
        rules = [{"resource": "*", "action": "*"}, {"resource": "held", "approval": True}]
        aide = {"name": "aide", "endpoint": {"protocol": "openai", "url": f"{self.backend.url}/a"}}
        model = {"base_url": f"{self.backend.url}/v1"}
        self.apply(
            {
                "tools": tools,
                "workflows": [{"tool_id": "flow", "steps": steps}],
                "models": {"talker": model, "hasty": model | {"timeout_seconds": 2}},
                "agents": [{"name": "watched"}, aide],
                "policies": [{"name": "p", "principals": "*", "permissions": rules}],
            }
        )
        self.caller = self.agent("watched")
        self.admin = Manager(self, self.run("token", "admin").stdout.strip())

    def lines(self, **wanted):
        logs = (self.home / "logs" / f"{name}.log" for name in ("web", "worker", "beat"))
        lines = [json.loads(line) for log in logs for line in log.read_text().split("\n")[:-1]]
        return [line for line in lines if wanted.items() <= line.items()]


@pytest.fixture(scope="package")
def watched(tmp_path_factory):
    gateway = Watched(tmp_path_factory.mktemp("watched") / "home")
    try:
        gateway.start().configure()
        yield gateway
    finally:
        gateway.stop()
        gateway.collector.stop()
        gateway.backend.stop()
