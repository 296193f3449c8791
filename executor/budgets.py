"""How many tokens a result may take: what the caller asks for, within what its session has left."""

from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from redis import RedisError

from executor.errors import Refusal
from executor.shaping import Shaped, count_tokens
from policies.callers import Caller, Session
from reach_core.stores import redis_client, redis_key

# No session lasts longer than a day, but an agent that it called may still be at work.
KEPT_SECONDS = 2 * 86400
# A result may take half of what is left, until so little is left that halving it helps nobody.
LEAST_SHARE = 500
# A write that ran is always told of, with room for the id of what it made.
WRITE_TOKENS = 200
MOST_TRIES = 3


def has_budget(caller: Caller) -> bool:
    return bool(caller.session and caller.session.token_budget)


def require_tokens(caller: Caller) -> None:
    """Before a call runs, and before a page is read."""
    if caller.session and caller.session.token_budget and _left(caller.session) <= 0:
        message = f"This session has used its budget of {caller.session.token_budget} tokens."
        raise Refusal("budget_exhausted", message)


def spend(
    caller: Caller, asked: int | None, shape: Callable[[int], Shaped], *, is_write: bool = False
) -> Shaped:
    """Shape a result to the tokens that it may have, and count it against the session."""
    asked, session = asked or settings.REACH_RESULT_TOKENS, caller.session
    if not (session and session.token_budget):
        return shape(asked)
    least = min(asked, WRITE_TOKENS * is_write)
    # The call has run, so its caller hears of it even when nothing can be counted.
    with suppress(RedisError):
        left = _left(session)
        for tries_left in reversed(range(MOST_TRIES)):
            shaped = shape(max(min(asked, share(left)), least))
            used = count_tokens(shaped)
            left = _charge(session, used) + used
            # Calls that end together each saw the same remainder. The later ones shape again.
            if not tries_left or count_tokens(shaped.data) <= max(left, least, 1):
                return shaped
            _charge(session, -used)
    return shape(min(asked, WRITE_TOKENS))


def share(left: int) -> int:
    return max(left // 2, min(left, LEAST_SHARE), 0)


def _left(session: Session) -> int:
    return (session.token_budget or 0) - int(redis_client().get(_key(session)) or 0)


def _charge(session: Session, tokens: int) -> int:
    """What is left afterwards."""
    batch = redis_client().pipeline()
    spent, _ = batch.incrby(_key(session), tokens).expire(_key(session), KEPT_SECONDS).execute()
    return (session.token_budget or 0) - int(spent)


def _key(session: Session) -> str:
    return redis_key(f"tokens:{session.id}")
