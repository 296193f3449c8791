"""Counts attempts to log in, so that passwords cannot be guessed."""

from django.contrib.auth.models import User

from audit import journal
from audit.entries import Entry
from reach_core.clients import subscriber
from reach_core.jsontext import Document, digest
from reach_core.stores import redis_client, redis_key

WINDOW_SECONDS = 900
# One address cannot reach the limit on a name, so it cannot lock that person out everywhere.
MOST_FOR_NAME_AT_ADDRESS, MOST_FOR_NAME, MOST_AT_ADDRESS = 5, 30, 100

# Counted before the password is checked, so that guesses made at once do not slip past.
ATTEMPT = """
for position, key in ipairs(KEYS) do
  if (tonumber(redis.call('GET', key)) or 0) >= tonumber(ARGV[position + 1]) then
    return math.max(redis.call('TTL', key), 1)
  end
end
for _, key in ipairs(KEYS) do
  if redis.call('INCR', key) == 1 then
    redis.call('EXPIRE', key, ARGV[1])
  end
end
return 0"""
FORGIVE = """
redis.call('DEL', KEYS[1])
for position = 2, #KEYS do
  if redis.call('DECR', KEYS[position]) <= 0 then
    redis.call('DEL', KEYS[position])
  end
end"""


def seconds_to_wait(name: str, address: str) -> int:
    """0 if the attempt may go ahead, which then counts as a failure until it succeeds."""
    limits = _limits(name, address)
    return int(redis_client().eval(ATTEMPT, len(limits), *limits, WINDOW_SECONDS, *limits.values()))


def succeeded(name: str, address: str) -> None:
    counters = _limits(name, address)
    redis_client().eval(FORGIVE, len(counters), *counters)
    journal.append(
        Entry(kind="login", status="success", details={"staff": name, "address": address})
    )


def failed(name: str, address: str) -> None:
    # What was typed as an unknown name is often a password.
    known = User.objects.filter(username=name).exists()
    details: Document = {"staff": name if known else None, "address": address}
    details["error"] = {"message": "The name or the password is wrong."}
    journal.append(
        Entry(kind="login", status="denied", error_code="unauthenticated", details=details)
    )


def _limits(name: str, address: str) -> dict[str, int]:
    """By counter. Those whose address is unknown share none but their name's."""
    name, source = name.casefold(), subscriber(address)
    limits = {(name, source): MOST_FOR_NAME_AT_ADDRESS} if source else {}
    limits[name, ""] = MOST_FOR_NAME
    if source:
        limits["", source] = MOST_AT_ADDRESS
    return {redis_key(f"logins:{digest(*by)}"): most for by, most in limits.items()}
