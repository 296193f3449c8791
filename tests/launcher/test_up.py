import json
import os
import re
import shlex
import socket
import stat
import subprocess
import sys
import zipfile

import psutil
import pytest

from reach_site.launcher.home import Home
from tests.support.environment import CHECKOUT
from tests.support.gateway import Gateway
from tests.support.waiting import eventually, free_port

SECRET = "a secret that is long enough to be accepted"


def started_by(gateway):
    return psutil.Process(gateway.process.pid).children(recursive=True)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def only_line(done):
    assert done.returncode != 0
    [line] = (done.stdout + done.stderr).splitlines()
    return line


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `reach` program of the wheel, unpacked away from the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    [entry_points] = folder.glob("*.dist-info/entry_points.txt")
    module, function = re.search(r"reach = (.+):(.+)", entry_points.read_text()).groups()
    (folder / "reach").write_text(f"from {module} import {function}\n{function}()\n")
    return sys.executable, str(folder / "reach")


def test_the_wheel_runs_the_demo_and_recovers_from_kill_9_with_its_data(installed, tmp_path):
    # Too long for a socket's address, and with a space in it.
    gateway = Gateway(tmp_path / ("a long name " * 7).strip(), program=installed)
    try:
        gateway.start("--demo")
        _, url, _, header, _, body = shlex.split(gateway.output.splitlines()[-1])
        answer = gateway.http.post(url, headers=[header.split(": ")], content=body).json()
        assert answer["summary"] == "Order A1001 is shipped"
        gateway.record(answer)

        dashboard = gateway.log_in()
        assert (dashboard.url.path, "order_query" in dashboard.text) == ("/admin/", True)
        for asset in re.findall(r'"(/static/[^"]+)"', dashboard.text):
            assert gateway.http.get(asset).is_success, asset

        orphans = started_by(gateway)
        gateway.process.kill()
        gateway.process.wait()
        gateway.start()
        assert "password" not in gateway.output
        assert gateway.record(answer)["status"] == "success"
        assert gateway.http.get("/api/v1/tools", headers=[header.split(": ")]).json()["results"]
        eventually(lambda: all(map(is_gone, orphans)))
        children = started_by(gateway)
    finally:
        gateway.stop()
    assert gateway.process.returncode == 0
    assert all(map(is_gone, children))


def test_only_the_owner_can_reach_the_private_servers(gateway):
    if os.environ.get("DATABASE_URL") or os.environ.get("REDIS_URL"):
        pytest.skip("The servers are not the private ones.")
    assert stat.S_IMODE(gateway.home.stat().st_mode) == 0o700
    for server in ("postgres", "valkey"):
        assert psutil.Process(gateway.pid(server)).net_connections("inet") == []


def test_without_the_demo_nothing_is_loaded(gateway):
    assert len(gateway.admin_password) >= 20
    assert not gateway.sql("SELECT 1 FROM registry_connector WHERE name LIKE 'demo%%'")
    assert "demo" not in json.loads((gateway.home / "processes.json").read_text())


def test_a_second_up_on_the_same_home_says_so_and_disturbs_nothing(gateway):
    done = gateway.run("up", "--port", free_port(), check=False)

    assert "already running" in only_line(done)
    assert gateway.http.get("/readyz").is_success


def test_a_taken_port_is_named(own_gateway):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = own_gateway().run("up", "--port", port, check=False)

    assert f"Port {port}" in only_line(done)


def test_an_unreachable_server_is_named(own_gateway):
    address = f"127.0.0.1:{free_port()}"
    gateway = own_gateway(
        DATABASE_URL=f"postgres://reach:hidden@{address}/reach",
        REDIS_URL=f"redis://{address}",
        REACH_SECRET_KEY=SECRET,
    )

    line = only_line(gateway.run("up", "--port", gateway.port, check=False))

    assert "Postgres cannot be reached" in line
    assert "hidden" not in line


@pytest.mark.parametrize("secret", ["", "short"])
def test_outside_servers_need_a_long_secret(own_gateway, secret):
    gateway = own_gateway(REDIS_URL=f"redis://127.0.0.1:{free_port()}", REACH_SECRET_KEY=secret)

    assert "REACH_SECRET_KEY" in only_line(gateway.run("up", check=False))


def test_a_url_that_cannot_be_read_is_named_without_its_password(own_gateway):
    gateway = own_gateway(REDIS_URL="redis://:hidden/rest@127.0.0.1", REACH_SECRET_KEY=SECRET)

    line = only_line(gateway.run("up", check=False))

    assert ("REDIS_URL" in line, "hidden" in line) == (True, False)


def test_a_folder_that_everyone_shares_is_not_locked_up_as_a_home(tmp_path):
    tmp_path.chmod(0o1777)

    with pytest.raises(PermissionError, match="is shared"):
        Home(tmp_path).create()
    Home(tmp_path / "home").create()

    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o1777


def test_a_command_says_when_no_gateway_is_running(own_gateway):
    assert "reach up" in only_line(own_gateway().run("export", check=False))
