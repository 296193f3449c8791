"""Celery reaches the same Redis as the rest of the gateway, and checks its certificate too."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
from celery import Celery
from kombu.exceptions import OperationalError

from reach_site.broker import broker_settings
from reach_site.launcher.servers import server_programs
from tests.support.certificates import Authority
from tests.support.waiting import eventually, free_port

PASSWORD, LOGIN = "a/db=", ":a%2Fdb=@"


@pytest.fixture(scope="module")
def valkey():
    # Not pytest's folder, whose path can be too long for a socket.
    with TemporaryDirectory() as name:
        folder, authority, port = Path(name), Authority(), free_port()
        (folder / "ca").write_text(authority.pem)
        (folder / "own").write_text("".join(authority.issue().values()))
        options = (
            f"--bind 127.0.0.1 --port 0 --tls-port {port} --unixsocket socket --tls-cert-file own "
            f"--tls-key-file own --tls-auth-clients no --requirepass {PASSWORD} --save"
        )
        command = [server_programs() / "valkey-server", *options.split()]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
            try:
                eventually((folder / "socket").exists)
                yield SimpleNamespace(folder=folder, port=port)
            finally:
                server.kill()


def database_reached(url):
    app = Celery(set_as_current=False, **broker_settings(url))
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
        return connection.default_channel.client.client_info()["db"]


def test_only_a_trusted_certificate_for_that_host_is_accepted(valkey):
    trust = f"ssl_ca_certs={valkey.folder}/ca"

    assert database_reached(f"rediss://{LOGIN}127.0.0.1:{valkey.port}/2?{trust}") == 2
    for address in (f"127.0.0.1:{valkey.port}", f"localhost:{valkey.port}?{trust}"):
        with pytest.raises(OperationalError, match="certificate verify failed"):
            database_reached(f"rediss://{LOGIN}{address}")


def test_a_sockets_password_and_database_are_kept(valkey):
    assert database_reached(f"unix://{LOGIN}{valkey.folder}/socket?db=3") == 3
