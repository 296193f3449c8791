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
    """False if the call has ended."""
    with transaction.atomic():
        still_open = DurableCall.objects.select_for_update().exclude(state=State.ENDED)
        if not still_open.filter(pk=call.id).values_list("pk"):
            return False
        append(call, [progress])
    return True


def append(call: Call, progress: list[Outcome]) -> None:
    """In a transaction that holds the call. Saying the same again adds nothing."""
    encoded = [dumps(msgspec.structs.replace(each, finished_at=0)) for each in progress]
    events = CallEvent.objects.filter(call_id=call.id)
    last, said = events.values_list("number", "outcome_json").order_by("number").last() or (0, b"")
    if encoded == [bytes(said)]:
        return
    events.bulk_create(
        CallEvent(call_id=call.id, number=number, outcome_json=each)
        for number, each in enumerate(encoded, last + 1)
    )
    if (surplus := last + len(encoded) - MOST_KEPT) > 0:
        events.filter(number__lte=surplus).delete()
    announce(call.id)


def announce(call_id: str, reply_to: str = "") -> None:
    """After the commit, tell the call's followers, and `reply_to`, that it has changed."""

    def tell() -> None:
        with suppress(RedisError):
            replies.announce(call_id, reply_to)

    transaction.on_commit(tell)


def since(call_id: str, number: int) -> list[tuple[int, Outcome]]:
    try:
        later = CallEvent.objects.filter(call_id=call_id, number__gt=number).order_by("number")
        return [(event.number, read_outcome(bytes(event.outcome_json))) for event in later]
    finally:
        release_database()
