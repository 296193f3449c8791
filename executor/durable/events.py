"""The progress of a long job or a workflow, numbered so that a follower can resume."""

from contextlib import suppress

import msgspec
from django.db import transaction
from redis import RedisError

from executor import replies
from executor.calls import Call, Outcome, read_outcome
from executor.models import CallEvent, DurableCall, State
from reach_core.jsontext import dumps
from reach_core.stores import release_database

MOST_KEPT = 1000


def add(call: Call, progress: Outcome) -> bool:
    """False if the call has ended. Saying the same again adds nothing."""
    encoded = dumps(msgspec.structs.replace(progress, finished_at=0))
    with transaction.atomic():
        still_open = DurableCall.objects.select_for_update().exclude(state=State.ENDED)
        if not still_open.filter(pk=call.id).values_list("pk"):
            return False
        events = CallEvent.objects.filter(call_id=call.id)
        last = events.order_by("number").last()
        if last is None or bytes(last.outcome_json) != encoded:
            number = last.number + 1 if last else 1
            events.create(call_id=call.id, number=number, outcome_json=encoded)
            if number > MOST_KEPT:
                events.filter(number__lte=number - MOST_KEPT).delete()
            transaction.on_commit(lambda: announce(call))
    return True


def announce(call: Call) -> None:
    with suppress(RedisError):
        replies.announce(call.id, call.reply_to)


def since(call_id: str, number: int) -> list[tuple[int, Outcome]]:
    try:
        later = CallEvent.objects.filter(call_id=call_id, number__gt=number).order_by("number")
        return [(event.number, read_outcome(bytes(event.outcome_json))) for event in later]
    finally:
        release_database()
