import base64
import email
import email.policy
import socketserver
import threading

import pytest
from standardwebhooks import Webhook

from tests.support.backend import Answer
from tests.support.gateway import Agent
from tests.support.staff import Manager
from tests.support.waiting import eventually

SECRET = "whsec_" + base64.b64encode(b"a key that signs test webhooks!!").decode()
APPROVERS = """
    WITH made AS (
        INSERT INTO auth_user (username, email, password, first_name, last_name,
                               is_staff, is_active, is_superuser, date_joined)
        SELECT name, name || '@example.com', '', '', '', true, true, false, now()
        FROM unnest(ARRAY['approver', 'asker']) AS name RETURNING id)
    INSERT INTO auth_user_groups (user_id, group_id)
    SELECT made.id, auth_group.id FROM made, auth_group WHERE auth_group.name = 'Approver'"""

# Gives the agent one call nine days ago and many denials now, and looks without waiting for beat.
BE_UNUSUAL = """
import time
from audit import tallies
from audit.entries import Entry
from executor.baselines.watching import watch

now = time.time()
calls = [("success", now - 9 * 86400), *[("denied", now)] * 30]
tallies.add(Entry(kind="call", agent="odd", status=status, at=at) for status, at in calls)
watch()"""


class Mailbox(socketserver.StreamRequestHandler):
    """Enough SMTP for one message. The server is busy the first time."""

    def handle(self):
        self.server.connections += 1
        self.wfile.write(b"421 busy\r\n" if self.server.connections == 1 else b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                content = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mail.append(email.message_from_bytes(content, policy=email.policy.SMTP))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@pytest.fixture
def smtp():
    with socketserver.TCPServer(("127.0.0.1", 0), Mailbox) as server:
        server.mail, server.connections = [], 0
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_people_are_told_and_an_approval_waits_across_a_restart(own_gateway, backend, smtp):
    gateway = own_gateway(
        REACH_NOTICE_WEBHOOK_URL=f"{backend.url}/hook",
        REACH_NOTICE_WEBHOOK_SECRET=SECRET,
        REACH_SMTP_URL=f"smtp://127.0.0.1:{smtp.server_address[1]}",
        REACH_NOTICE_EMAILS="ops@example.com",
    ).start()
    backend.on("/hook", Answer(status=503), Answer(status=204))
    gateway.sql(APPROVERS)
    root = Manager(gateway, gateway.run("token", "admin").stdout.strip())
    root.post("tools", {"tool_id": "pay", "transport": backend.transport("/pay", method="POST")})
    root.post("agents", {"name": "bot", "acts_for": "*", "runaway": {"failures_in_a_row": 1}})
    rule = {"resource": "pay", "action": "write", "approval": True}
    root.post("policies", {"name": "pay", "principals": "*", "permissions": rule})
    agent = Agent(gateway, "bot", root.post("agents/bot/keys")["key"]).session(user="asker")

    def hooks():
        posted = [request for request in backend.received if request.path == "/hook"]
        return [
            (r.headers["webhook-id"], Webhook(SECRET).verify(r.body, r.headers)) for r in posted
        ]

    reply = agent.call("pay", {"account": "private-1234"})
    eventually(hooks)
    gateway.stop()
    gateway.start()

    eventually(lambda: len(hooks()) >= 2 and len(smtp.mail) >= 2, 90)
    (first_id, _), (second_id, told) = hooks()
    assert first_id == second_id
    assert (told["type"], told["data"]["call_id"]) == ("approval.requested", reply["call_id"])
    assert sorted(mail["To"] for mail in smtp.mail) == ["approver@example.com", "ops@example.com"]
    assert told["data"]["url"] in smtp.mail[0].get_content()
    assert "private-1234" not in str(told) + smtp.mail[0].get_content()

    assert agent.follow(reply, 0).outcome == (202, "awaiting_approval")
    root.post(f"approvals/{reply['call_id']}/approve")
    assert agent.follow(reply).outcome == (200, "success")

    agent.call("no_such_tool")
    eventually(lambda: len(hooks()) == len(smtp.mail) == 3)
    assert hooks()[2][1]["type"] == "agent.suspended"
    assert smtp.mail[2]["Subject"].startswith("[Agent-Reach] bot is suspended")

    gateway.run("shell", "--no-imports", "-c", BE_UNUSUAL)
    # If beat was looking just then, the alert comes with its next look.
    eventually(lambda: len(hooks()) == len(smtp.mail) == 4, 90)
    told = hooks()[3][1]
    assert (told["type"], told["data"]["agent"]) == ("agent.unusual", "odd")
    assert told["data"]["url"].endswith("/admin/audit/record/?agent=odd")
    assert "odd was denied 30 times" in smtp.mail[3]["Subject"]


def test_a_webhook_without_a_secret_stops_start_up(gateway):
    done = gateway.run("export", check=False, REACH_NOTICE_WEBHOOK_URL="http://hook.invalid")

    assert done.returncode
    assert "REACH_NOTICE_WEBHOOK_SECRET" in done.stderr
