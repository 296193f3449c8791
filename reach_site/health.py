from django.db import connection
from django.http import HttpRequest, HttpResponse
from redis import RedisError

from executor import snapshot
from executor.api.base import json_response
from reach_core import processes, stores


def healthz(request: HttpRequest) -> HttpResponse:
    return json_response({"status": "ok"})


def readyz(request: HttpRequest) -> HttpResponse:
    answers = {"postgres": _postgres_answers(), "redis": False, "worker": False}
    warnings = []
    try:
        roles = {beat.role for beat in processes.alive(processes.ALIVE_SECONDS).values()}
        answers |= {"redis": True, "worker": "worker" in roles}
        warnings = stores.redis_weaknesses()
        if "beat" not in roles:
            warnings.append("Beat is not running, so records wait in the journal.")
    except RedisError:
        pass
    ready = all(answers.values())
    state = {"status": "ok" if ready else "unavailable", **answers, "warnings": warnings}
    return json_response(state, 200 if ready else 503)


def _postgres_answers() -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
        # A process is not ready before it holds the configuration.
        snapshot.current()
    except stores.POSTGRES_DOWN:
        return False
    return True
