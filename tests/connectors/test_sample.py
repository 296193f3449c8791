"""The sample applies as it stands, and its agents can call its tools."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import httpx
import kombu

from tests.connectors.test_queues import consuming
from tests.connectors.upstream.agents import CARD, card, completion, result, said
from tests.support.sample import SAMPLE, needs_sample
from tests.support.waiting import eventually


@needs_sample
def test_the_sample_applies_and_its_agents_call_its_tools(own_gateway, backend, postgres, redis):
    secrets = {"ORDERS_TOKEN": "orders-token", "JIRA_PASSWORD": "jira-pass", "LLM_KEY": "llm-key"}
    gateway = own_gateway(WAREHOUSE_DSN=postgres.dsn, MQ_URL=redis.url, **secrets).start()
    backend.on("/api/orders/A1", {"status": "shipped", "items": [{"sku": "S", "cost": 3}]})
    backend.on("/rest/api/2/issue", {"key": "OPS-1", "self": "elsewhere"})
    backend.on(CARD, card(f"{backend.url}/rpc"))
    backend.on("/rpc", result({"message": said("Sales are up.")}))
    backend.on("/v1/chat/completions", completion("Hello.", finish_reason="stop"))

    assert "create workflows.release" in gateway.run("apply", "-", stdin=SAMPLE).stdout
    gateway.run("apply", "-", stdin=re.sub(r"https?://\w+\.internal", backend.url, SAMPLE))
    bot, assistant = gateway.agent("release_bot"), gateway.agent("marketing_assistant")
    eventually(lambda: assistant.get("/api/v1/tools").http_status == 200)

    assert bot.call("order_create", {"sku": "S", "customer": "c"}).outcome == (200, "success")
    assert backend.received[-1].headers["Authorization"] == "Bearer orders-token"
    assert bot.call("sales_sql", {"sql": "SELECT 1 AS n"})["data"]["rows"] == [[1]]
    assert bot.call("jira_create_issue", {"title": "Ship"})["data"] == {"key": "OPS-1"}
    assert "Sales are up." in str(bot.call("ask_analyst", {"message": "How are sales?"})["data"])
    chat = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hi."}]}
    assert bot.post("/v1/chat/completions", chat)["choices"][0]["message"]["content"] == "Hello."
    assert (
        bot.call("deploy_trigger", {"env": "production"}, wait=0)["status"] == "awaiting_approval"
    )

    with consuming(redis, kombu.Queue("deploy")) as received:
        release = bot.call("release", {"title": "Ship", "env": "staging"}, wait=0)
        [message] = eventually(lambda: received)
    callback = httpx.URL(message.headers["Reach-Callback-Url"]).path
    assert gateway.http.post(callback, json={"status": "success", "data": {}}).is_success
    assert bot.follow(release)["data"] == {"task": "OPS-1"}

    # The assistant's rule holds only in Shanghai's office hours, so the rest of the day is opened.
    before = _is_office_hours()
    outcome = assistant.call("order_query", {"order_no": "A1"}).outcome
    assert (outcome == (200, "success")) in (before, _is_office_hours())
    all_day = re.sub(r" *window:.*\n", "", re.sub(r"https?://\w+\.internal", backend.url, SAMPLE))
    gateway.run("apply", "-", stdin=all_day)
    alices = assistant.session(user="alice")
    order = eventually(lambda: (r := alices.call("order_query", {"order_no": "A1"}))["data"] and r)
    assert order["data"] == {"status": "shipped", "items": [{"sku": "S"}]}
    assert order["summary"] == "Order A1 is shipped"


def _is_office_hours():
    now = datetime.now(ZoneInfo("Asia/Shanghai"))
    return now.weekday() < 5 and 9 <= now.hour < 18
