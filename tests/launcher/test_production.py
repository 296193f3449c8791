"""The commands of compose.yaml and of the page on production, without containers."""

import subprocess
from contextlib import contextmanager
from urllib.parse import quote, urlsplit

import pytest

from reach_core.yamltext import read_document
from reach_site.launcher.servers import server_programs
from tests.support.environment import CHECKOUT
from tests.support.gateway import Agent
from tests.support.ops import unique

SERVICES = read_document((CHECKOUT / "compose.yaml").read_bytes())["services"]
OLD_KEY, NEW_KEY = "the old secret key " * 2, "the new secret key " * 2
TOKEN = "kept-through-restore-and-rotation"


@pytest.fixture
def site(gateway, own_gateway, tmp_path):
    """site(key) is a gateway on an empty database and an empty part of Redis, both outside it."""
    databases, given = [], gateway.environment
    postgres = (
        given.get("DATABASE_URL") or f"postgres://reach@{quote(f'{gateway.home}/postgres', '')}/x"
    )

    def make(key):
        databases.append(name := unique("reach_test"))
        gateway.sql(f"CREATE DATABASE {name}")
        parts = urlsplit(postgres)
        return own_gateway(
            DATABASE_URL=f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}",
            REDIS_URL=given.get("REDIS_URL") or f"unix://{gateway.home}/valkey/socket",
            REACH_REDIS_PREFIX=f"{given.get('REACH_REDIS_PREFIX', '')}{name}:",
            REACH_SECRET_KEY=key,
        )

    yield make
    for name in databases:
        gateway.sql(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def roles_running(site):
    on_loopback = {"web": ["--host", "127.0.0.1", "--port", str(site.port)]}
    roles = ("web", "worker", "beat")
    running = [site.spawn(*SERVICES[role]["command"], *on_loopback.get(role, ())) for role in roles]
    try:
        site.wait_until_ready()
        yield
    finally:
        for process in running:
            process.terminate()
        outputs = [process.communicate(timeout=60)[0] for process in running]
    assert [process.returncode for process in running] == [0, 0, 0], outputs


def postgres_program(name, *arguments):
    subprocess.run([server_programs() / name, *arguments], check=True)


def test_a_backup_restores_and_works_under_a_rotated_key(site, backend, tmp_path):
    first, restored = site(OLD_KEY), site(NEW_KEY)
    assert "reach setup" in first.run("export", check=False).stderr
    assert "password" in first.run(*SERVICES["setup"]["command"]).stdout
    transport = backend.transport(method="POST", auth={"type": "api_token", "token": TOKEN})
    policy = {"name": "p", "principals": "agent:a", "permissions": {"resource": "t", "action": "*"}}
    tool = {"tool_id": "t", "transport": transport}
    first.apply({"tools": [tool], "agents": [{"name": "a"}], "policies": [policy]})
    with roles_running(first):
        agent = first.agent("a")
        first.record(before := agent.call("t", idempotency_key="k"))

    dump = tmp_path / "reach.dump"
    postgres_program("pg_dump", "--format=custom", "-f", dump, first.environment["DATABASE_URL"])
    postgres_program("pg_restore", "--no-owner", "-d", restored.environment["DATABASE_URL"], dump)
    assert "cannot open the secrets of tool t" in restored.run("setup").stderr
    assert not restored.run("setup", REACH_OLD_SECRET_KEYS=OLD_KEY).stderr.count("cannot open")
    restored.run("audit", "checkpoint", "--reset")

    with roles_running(restored):
        agent = Agent(restored, agent.name, agent.key)
        assert agent.call("t", idempotency_key="k")["call_id"] == before["call_id"]
        restored.record(agent.call("t"))
    assert [request.headers["Authorization"] for request in backend.received] == [
        f"Bearer {TOKEN}"
    ] * 2
    restored.run("audit", "verify", REACH_OLD_SECRET_KEYS=OLD_KEY)
