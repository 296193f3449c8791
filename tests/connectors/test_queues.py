import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import kombu
import pytest
from django.test import override_settings

from executor import snapshot
from executor.probing import probe_named
from reach_core.specs import Invalid
from tests.connectors.servers import IN_URL, PASSWORD
from tests.support.ops import unique
from tests.support.waiting import at_once, eventually, free_port


def caller(ops, broker, tool_settings=None, **transport):
    tool = ops.tool({"type": "queue", "url": broker.url, **transport}, **tool_settings or {})
    agent = ops.agent(tool)
    return agent, lambda arguments=None, **options: agent.call(tool, arguments, **options)


@contextmanager
def consuming(broker, queue, answer=None):
    """The messages that a consumer gets. With `answer`, it replies to each."""
    received, stop = [], threading.Event()

    def take(body, message):
        received.append(message)
        if answer:
            kombu.Producer(message.channel).publish(
                answer(body),
                routing_key=message.properties["reply_to"],
                correlation_id=message.properties["correlation_id"],
            )

    def drain():
        while not stop.is_set():
            with suppress(TimeoutError):
                connection.drain_events(timeout=0.05)

    options = {"polling_interval": 0.05} if broker.url.startswith("redis") else {}
    with (
        kombu.Connection(broker.url, transport_options=options) as connection,
        connection.Consumer([queue], callbacks=[take], no_ack=True),
    ):
        thread = threading.Thread(target=drain)
        thread.start()
        try:
            yield received
        finally:
            stop.set()
            thread.join()


def test_a_message_is_published_once_with_its_digits_and_trace(ops, broker):
    queue, arguments = kombu.Queue(unique()), {"n": 123456789012345678901234, "text": "发布"}
    _, call = caller(ops, broker, routing_key=queue.name)

    with consuming(broker, queue) as received:
        reply = call(arguments)
        [message] = eventually(lambda: received)

    assert reply["data"] == {"published": True, "message_id": reply["call_id"]}
    assert message.decode() == arguments
    assert message.properties["message_id"] == reply["call_id"]
    assert message.properties["delivery_mode"] == 2
    assert reply["trace_id"] in message.headers["traceparent"]


def test_a_message_that_an_exchange_cannot_route_is_an_error(ops, broker):
    exchange = kombu.Exchange(unique())
    _, routed = caller(ops, broker, exchange=exchange.name, routing_key="a", body='{"k": args.x}')
    _, unrouted = caller(ops, broker, exchange=exchange.name, routing_key="b")
    _, nowhere = caller(ops, broker, exchange=unique(), routing_key="a")

    with consuming(broker, kombu.Queue(unique(), exchange, "a")) as received:
        outcomes = [call({"x": 1}).outcome for call in (unrouted, nowhere, routed)]
        [message] = eventually(lambda: received)

    assert outcomes == [(424, "backend_rejected"), (424, "backend_rejected"), (200, "success")]
    assert message.decode() == {"k": 1}


def test_a_missing_queue_is_an_error_unless_the_tool_declares_it(ops, rabbitmq):
    name = unique()
    _, plain = caller(ops, rabbitmq, routing_key=name)
    _, declaring = caller(ops, rabbitmq, routing_key=name, declare=True)

    assert "No queue takes" in plain()["error"]["message"]
    assert [call().http_status for call in (declaring, declaring, plain)] == [200, 200, 200]
    with kombu.Connection(rabbitmq.url) as connection:
        assert connection.channel().queue_declare(name, passive=True).message_count == 3


def test_a_message_that_a_full_queue_refuses_is_no_success(ops, rabbitmq):
    queue = kombu.Queue(unique(), max_length=1, queue_arguments={"x-overflow": "reject-publish"})
    with kombu.Connection(rabbitmq.url) as connection:
        queue(connection).declare()
    _, call = caller(ops, rabbitmq, routing_key=queue.name)

    assert [call().outcome, call().outcome] == [(200, "success"), (424, "backend_rejected")]


def test_each_caller_gets_its_own_reply_without_the_password(ops, broker):
    queue = kombu.Queue(unique())
    _, call = caller(ops, broker, {"action": "read"}, routing_key=queue.name, reply=True)

    with consuming(broker, queue, lambda body: body | {"said": PASSWORD}):
        replies = [*at_once(4, lambda n: call({"n": n})), call({"n": 4})]

    assert [reply["data"] for reply in replies] == [{"n": n, "said": "[secret]"} for n in range(5)]


def test_a_write_whose_reply_never_comes_is_in_doubt(ops, broker):
    settings = {"routing_key": unique(), "reply": True, "declare": True}
    _, call = caller(ops, broker, {"timeout_seconds": 2}, **settings)

    assert call().outcome == (424, "outcome_unknown")
    if hasattr(broker, "client"):
        [late] = broker.client().keys("reach.reply.*")
        assert broker.client().ttl(late) > 0


def test_a_consumer_finishes_a_long_job_through_its_callback(gateway, ops, broker):
    queue = kombu.Queue(unique())
    agent, call = caller(ops, broker, routing_key=queue.name, **{"async": "callback"})

    with consuming(broker, queue) as received:
        pending = call(wait=0)
        [message] = eventually(lambda: received)
    path = urlsplit(message.headers["Reach-Callback-Url"]).path
    gateway.http.post(path, json={"status": "success", "data": {"deployed": True}})

    assert pending.outcome == (202, "pending")
    assert agent.follow(pending)["data"] == {"deployed": True}


def test_a_connection_that_the_broker_dropped_is_replaced_before_publishing(ops, redis):
    name = unique()
    _, call = caller(ops, redis, routing_key=name)
    assert call().http_status == 200

    redis.client().client_kill_filter(_type="normal")

    assert call().http_status == 200
    assert redis.client().llen(name) == 2


def test_a_probe_tells_a_good_login_from_a_bad_one_and_a_closed_port(ops, broker):
    def probe(url):
        tool = ops.tool({"type": "queue", "url": url, "routing_key": unique(), "declare": True})
        return probe_named(snapshot.refresh(), tool).message

    closed = broker.url.replace(str(broker.port), str(free_port()))

    assert probe(broker.url).startswith("Connected to R")
    assert probe(broker.url.replace(IN_URL, "wrong")).startswith("The broker refused the login.")
    assert probe(closed) == "The broker did not accept a connection."


def test_the_gateways_own_redis_database_is_refused(ops, redis):
    tool = ops.tool({"type": "queue", "url": redis.url, "routing_key": "calls"})
    config = snapshot.refresh()

    with override_settings(REDIS_URL=redis.url.removesuffix("1") + "0"):
        assert probe_named(config, tool).ok
    with override_settings(REDIS_URL=redis.url.replace("127.0.0.1", "localhost")):
        assert "gateway's own Redis" in probe_named(config, tool).message


@pytest.mark.parametrize(
    ("settings", "action", "said"),
    [
        ({}, None, "Give either url or url_env"),
        ({"url_env": "REDIS_URL"}, None, "gateway's own settings"),
        ({"url": "amqp://"}, None, "must name its host"),
        ({"url": "filesystem://x"}, None, "must start with amqp://"),
        ({"url_env": "MQ"}, "read", "cannot be a read"),
        ({"url_env": "MQ", "reply": True, "async": "callback"}, None, "not for both"),
    ],
)
def test_a_wrong_tool_is_refused_when_it_is_saved(ops, settings, action, said):
    with pytest.raises(Invalid, match=said):
        ops.tool({"type": "queue", "routing_key": "a", **settings}, action=action)
