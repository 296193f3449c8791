"""Real databases and brokers, each on a free port of the loopback address."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import kombu
import psycopg
import pymysql
import redis
from pymysql.constants import CLIENT

from reach_site.launcher import servers
from reach_site.launcher.home import Home, is_root
from reach_site.launcher.programs import fetch
from reach_site.launcher.supervisor import Service
from tests.connectors.certificates import self_signed
from tests.support.certificates import Authority
from tests.support.waiting import eventually, free_port

PASSWORD = "pa55/w@rd of the backend"
IN_URL = "pa55%2Fw%40rd%20of%20the%20backend"


class Server:
    stop_signal = signal.SIGKILL

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="reach-backend-"))
        self.port = free_port()
        self.tls_port = free_port()
        self.process = None
        self.ca, key = self_signed()
        self.pem = self.folder / "server.pem"
        self.pem.write_text(self.ca + key)
        # A broker's TLS port and a database's user `certified` want one of its certificates.
        self.clients, self.clients_pem = Authority(), self.folder / "clients.pem"
        self.clients_pem.write_text(self.clients.pem)

    def start(self):
        self.log = self.folder / "log"
        with self.log.open("ab") as log:
            self.process = self.service().start(log)
        eventually(self._answers, 180)
        self.set_up()
        return self

    def set_up(self):
        pass

    def stop(self):
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, self.stop_signal)
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            self.ping()
        except Exception:
            time.sleep(0.2)
            return False
        return True


class Postgres(Server):
    dialect = "postgres"
    stop_signal = signal.SIGQUIT

    def service(self):
        service = servers.postgres(Home(self.folder))
        rules = (
            "host all reach 127.0.0.1/32 trust\n"
            "hostssl all certified 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n"
            "host all all 127.0.0.1/32 scram-sha-256\n"
        )
        (service.folder / "pg_hba.conf").write_text(rules)
        pem, clients = (Path(shutil.copy(f, service.folder)) for f in (self.pem, self.clients_pem))
        for file in (pem, clients):
            file.chmod(0o600)
            os.chown(file, service.folder.stat().st_uid, -1)
        tls = ["--ssl=on", f"--ssl-cert-file={pem.name}", f"--ssl-key-file={pem.name}"]
        tls.append(f"--ssl-ca-file={clients.name}")
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-F", *tls]
        return replace(service, command=[*service.command, *options])

    def ping(self):
        self.run("SELECT 1")

    def set_up(self):
        # A superuser, so that only the gateway stands between a query and the server.
        self.run(f"CREATE ROLE app LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
        self.run(f"CREATE ROLE certified LOGIN PASSWORD '{PASSWORD}'")
        self.dsn = f"postgresql://app:{IN_URL}@127.0.0.1:{self.port}/postgres"

    def connect(self):
        return psycopg.connect(
            f"postgresql://reach@127.0.0.1:{self.port}/postgres", autocommit=True
        )

    def run(self, sql):
        with self.connect() as connection:
            cursor = connection.execute(sql)
            return [list(row) for row in cursor] if cursor.description else []

    def hang_up(self):
        self.run(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'app'"
        )

    def running(self, text):
        rows = self.run(
            "SELECT query FROM pg_stat_activity WHERE usename = 'app' AND state = 'active'"
        )
        return any(text in query for [query] in rows)


class MySql(Server):
    dialect = "mysql"

    def service(self):
        command = [
            str(fetch("mysql", "mysql-server") / "mysqld"),
            *("--no-defaults", f"--datadir={self.folder}/data", "--skip-log-bin"),
            *(f"--ssl-cert={self.pem}", f"--ssl-key={self.pem}", f"--ssl-ca={self.clients_pem}"),
            *(
                "--performance-schema=off",
                "--innodb-flush-method=nosync",
                "--skip-innodb-doublewrite",
            ),
            *("--innodb-redo-log-capacity=8M", *["--user=root"] * is_root()),
        ]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", "--mysqlx=off"]
        # The gateway must not depend on how a server reads quotes by default.
        modes = "--sql-mode=ANSI_QUOTES,NO_BACKSLASH_ESCAPES,STRICT_TRANS_TABLES"
        return Service("mysql", [*command, *listening, modes, f"--socket={self.folder}/socket"])

    def ping(self):
        self.connect(None).close()

    def set_up(self):
        with self.connect(None) as connection:
            connection.query("CREATE DATABASE shop")
        self.run(f"CREATE USER app IDENTIFIED BY '{PASSWORD}'; GRANT ALL ON *.* TO app")
        self.run(f"CREATE USER certified IDENTIFIED BY '{PASSWORD}' REQUIRE X509")
        self.run("GRANT SELECT ON shop.* TO certified")
        self.dsn = f"mysql://app:{IN_URL}@127.0.0.1:{self.port}/shop"

    def connect(self, database="shop"):
        return pymysql.connect(
            unix_socket=str(self.folder / "socket"),
            user="root",
            database=database,
            autocommit=True,
            ssl_disabled=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
        )

    def run(self, sql):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(sql)
            return [list(row) for row in cursor]

    def hang_up(self):
        for [number] in self.run(
            "SELECT id FROM information_schema.processlist WHERE user = 'app'"
        ):
            with suppress(pymysql.OperationalError):
                self.run(f"KILL {number}")

    def running(self, text):
        rows = self.run("SELECT info FROM information_schema.processlist WHERE user = 'app'")
        return any(text in (query or "") for [query] in rows)


class Redis(Server):
    def service(self):
        self.url = f"redis://:{IN_URL}@127.0.0.1:{self.port}/1"
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD]
        options += ["--tls-port", str(self.tls_port), "--tls-ca-cert-file", str(self.clients_pem)]
        options += ["--tls-cert-file", str(self.pem), "--tls-key-file", str(self.pem)]
        program = str(servers.server_programs() / "valkey-server")
        return Service("valkey", [program, *options, "--save", ""], folder=self.folder)

    def client(self):
        return redis.Redis.from_url(self.url)

    def ping(self):
        self.client().ping()


class RabbitMq(Server):
    def service(self):
        self.url = f"amqp://app:{IN_URL}@127.0.0.1:{self.port}/"
        programs = fetch("rabbitmq", "rabbitmq-server")
        (self.folder / "plugins").write_text("[].")
        (self.folder / "rabbitmq.conf").write_text(
            f"listeners.tcp.default = 127.0.0.1:{self.port}\n"
            f"listeners.ssl.default = 127.0.0.1:{self.tls_port}\n"
            f"ssl_options.certfile = {self.pem}\nssl_options.keyfile = {self.pem}\n"
            f"ssl_options.cacertfile = {self.clients_pem}\n"
            "ssl_options.verify = verify_peer\nssl_options.fail_if_no_peer_cert = true\n"
            f"default_user = app\ndefault_pass = {PASSWORD}\n"
        )
        # Its port mapper would outlive it, so it is a child in the same process group.
        mapper_port = str(free_port())
        script = f"epmd & exec {programs.parent}/lib/rabbitmq/sbin/rabbitmq-server"
        environment = {
            "PATH": f"{programs}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": mapper_port,
            "RABBITMQ_NODENAME": "tests@localhost",
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_ALLOW_INPUT": "1",
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": (
                "-noinput +S 1 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}"
            ),
        }
        return Service("rabbitmq", ["sh", "-c", script], self.folder, environment=environment)

    def ping(self):
        with kombu.Connection(self.url) as connection:
            connection.ensure_connection(max_retries=0)
