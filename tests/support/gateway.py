"""A real `reach up`, and agents that call it over HTTP."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psycopg
import redis
from psycopg.rows import dict_row

from reach_site.launcher.home import Home
from tests.support.environment import CHECKOUT
from tests.support.waiting import eventually, free_port

REACH = (sys.executable, str(CHECKOUT / "manage.py"))
SHARED_SERVERS = ("DATABASE_URL", "REDIS_URL", "REACH_REDIS_PREFIX", "REACH_SECRET_KEY")


class Gateway:
    """With a `home`, it has private servers of its own. Without, it is the one that tests share."""

    def __init__(self, home=None, program=REACH, **environment):
        self.program = program
        self.environment = dict(os.environ)
        if home:
            self.environment = {k: v for k, v in os.environ.items() if k not in SHARED_SERVERS}
            self.environment |= {"REACH_HOME": str(home), "REACH_WEB_PROCESSES": "1"}
        self.environment |= environment
        self.home = Path(self.environment["REACH_HOME"])
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=20)
        self.http = httpx.Client(base_url=self.url, timeout=90, limits=limits, trust_env=False)
        self.process = None
        self.output = ""

    def start(self, *options):
        self.process = self.spawn("up", "--port", str(self.port), *options)
        self.output = ""
        last_words = "curl " if "--demo" in options else "Ctrl-C"
        for line in self.process.stdout:
            self.output += line
            if last_words in line:
                return self
        raise AssertionError(f"The gateway did not start:\n{self.output}")

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.process.communicate(timeout=120)

    def spawn(self, *arguments, **environment):
        return subprocess.Popen(
            [*self.program, *arguments],
            env=self.environment | environment,
            cwd=self.home.parent,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, stdin=None, check=True, **environment):
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            env=self.environment | environment,
            cwd=self.home.parent,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def apply(self, document):
        return self.run("apply", "-", stdin=json.dumps(document)).stdout

    def agent(self, name):
        return Agent(self, name, self.run("key", name).stdout.strip())

    @property
    def admin_password(self):
        return re.search(r"password: (\S+)", self.output)[1]

    def log_in(self):
        """As the first admin, in `http`. Gives the page that follows."""
        token = self.http.get("/admin/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": self.admin_password, "csrfmiddlewaretoken": token}
        return self.http.post("/admin/login/", data=form, follow_redirects=True)

    def pid(self, service):
        return json.loads((self.home / "processes.json").read_text())[service]["pid"]

    def kill(self, service, number=signal.SIGKILL):
        """Signal one of the process groups that this gateway started. `up` starts it again."""
        os.killpg(self.pid(service), number)

    def logs(self):
        return "".join(log.read_text() for log in sorted((self.home / "logs").iterdir()))

    def wait_until_ready(self):
        def is_ready():
            try:
                return self.http.get("/readyz").is_success
            except httpx.TransportError:
                return False

        eventually(is_ready, 60)

    def sql(self, statement, *parameters):
        socket = f"host={Home(self.home).short_path()}/postgres user=reach dbname=postgres"
        url = self.environment.get("DATABASE_URL") or socket
        with psycopg.connect(url, autocommit=True, row_factory=dict_row) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else []

    def redis(self):
        socket = f"unix://{Home(self.home).short_path()}/valkey/socket"
        return redis.Redis.from_url(self.environment.get("REDIS_URL") or socket)

    def records(self, **columns):
        """The audit records in the log now, oldest first, each with its details."""
        where = " AND ".join(f'"{column}" = %s' for column in columns) or "true"
        rows = self.sql(f"SELECT * FROM audit_record WHERE {where} ORDER BY seq", *columns.values())
        return [json.loads(row["body"]) | row for row in rows]

    def record(self, reply):
        """The one final record of a call."""
        [record] = eventually(lambda: self.records(call_id=reply["call_id"], kind="call"))
        return record


class Reply(dict):
    """A JSON answer, with its HTTP response."""

    def __init__(self, response):
        super().__init__(response.json())
        self.response = response
        self.http_status = response.status_code

    @property
    def outcome(self):
        """The HTTP status, with the error's code or else the call's status."""
        return self.http_status, (self.get("error") or {}).get("code") or self.get("status")


class Agent:
    def __init__(self, gateway, name, key):
        self.gateway, self.name, self.key = gateway, name, key
        self.headers = {"Authorization": f"Bearer {key}"}

    def call(self, tool_id, arguments=None, headers=None, **options):
        body = {"arguments": arguments, **options}
        return self.post(f"/api/v1/tools/{tool_id}/call", body, headers)

    def follow(self, reply, wait=30):
        return self.get(f"/api/v1/calls/{reply['call_id']}", wait=wait)

    def session(self, **settings):
        opened = self.post("/api/v1/sessions", settings)
        assert opened.http_status == 201, opened
        return Agent(self.gateway, self.name, opened["token"])

    def get(self, path, /, **query):
        return Reply(self.gateway.http.get(path, params=query or None, headers=self.headers))

    def post(self, path, body=None, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body or {})
        return Reply(
            self.gateway.http.post(path, content=content, headers=self.headers | (headers or {}))
        )
