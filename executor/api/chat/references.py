"""Keeps a caller from naming what someone else has stored at the model's provider.

All agents share the provider's account, so the provider cannot tell whose a file or an item is.
"""

import re
import time
from collections.abc import Iterable, Iterator

from executor.errors import Refusal
from policies.callers import Caller
from reach_core.jsontext import Document, Json, digest
from reach_core.specs import Path
from reach_core.stores import redis_client, redis_key
from reach_core.words import place, quote, shorten
from registry.backends import LanguageModel

OWNED_SECONDS = 24 * 3600
WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Any other key that ends in _id or _ids is taken for a reference, so that a new kind is refused.
NOT_REFERENCES = (
    *("call_id", "tool_call_id", "caller_id", "connector_id"),
    *("continuation_id", "request_id", "user_id"),
)
OTHER_REFERENCES = ("container", "conversation", "cached_content", "file_uri")
# The endings of the keys under which the client's own data stands, or the model's own words.
FREE_FORM = (
    *("parameters", "schema", "metadata", "headers"),
    *("arguments", "parsed", "annotations", "results"),
)
# The provider reads these items from the request, whatever their ids.
WHOLE_ITEMS = (
    *("function_call", "function_call_output", "local_shell_call_output"),
    *("custom_tool_call", "custom_tool_call_output"),
)


class References:
    """The ids that one provider has given to one agent and user."""

    def __init__(self, caller: Caller, model: LanguageModel) -> None:
        self._model = model
        owner = digest(caller.agent_ref, caller.user, model.spec.base_url)
        self._key = redis_key(f"provider_ids:{owner}")

    def require_own(self, body: Document) -> None:
        """Each use renews an id, so a conversation that goes on does not lose its start."""
        shared = self._model.spec.shared_ids
        named = {name: path for path, name in _named_in(body, ()) if name not in shared}
        if not named:
            return
        expiries = redis_client().zmscore(self._key, [*map(digest, named)])
        for (name, path), expires_at in zip(named.items(), expiries, strict=True):
            if (expires_at or 0) < time.time():
                raise self._refusal(name, shorten(place(path), 200))
        self._keep(named)

    def note_given(self, items: list[Document]) -> None:
        """Only from the places that the provider fills, since the model could write any id."""
        inner = [item.get(key) for item in items for key in ("audio", "environment")]
        holders = [each for each in (*items, *inner) if isinstance(each, dict)]
        given = [holder.get(key) for holder in holders for key in ("id", "container_id")]
        if names := [name for name in given if isinstance(name, str)]:
            self._keep(names)

    def _keep(self, names: Iterable[str]) -> None:
        now, batch = time.time(), redis_client().pipeline(transaction=False)
        batch.zadd(self._key, {digest(name): now + OWNED_SECONDS for name in names})
        batch.zremrangebyscore(self._key, 0, now).expire(self._key, OWNED_SECONDS).execute()

    def _refusal(self, name: str, param: str) -> Refusal:
        message = (
            f"{param} names {quote(name)}, which the provider has not given you in the last 24 "
            "hours. All agents share its account, so such an id is not passed on."
        )
        hint = (
            "Send the content itself, or ask ops to list the id in the shared_ids of the model "
            f"{self._model.name}."
        )
        details = {"code": "reference_not_allowed", "param": param}
        return Refusal("permission_denied", message, hint=hint, details=details)


def _named_in(holder: Json, path: Path) -> Iterator[tuple[Path, str]]:
    for step, part in holder.items() if isinstance(holder, dict) else enumerate(holder):
        # Some servers take a key in camel case, or in any case.
        key = WORD_BREAK.sub("_", step).lower() if isinstance(step, str) else step
        if isinstance(key, str) and _is_reference(holder, path, key):
            names = part if isinstance(part, list) else [part]
            yield from (((*path, key), name) for name in names if name and isinstance(name, str))
        # A prompt's variables may be files, under any name.
        is_free_form = str(key).endswith(FREE_FORM) and path != ("prompt", "variables")
        if isinstance(part, dict | list) and not is_free_form:
            yield from _named_in(part, (*path, key))


def _is_reference(holder: Document, path: Path, key: str) -> bool:
    match path, key:
        case ("prompt", "variables"), _:
            return False
        case ("input", int()), "id":
            return not _is_whole(holder)
        case (*_, "prompt" | "audio" | "voice" | "conversation" | "container"), "id":
            return True
    return key in OTHER_REFERENCES or (key.endswith(("_id", "_ids")) and key not in NOT_REFERENCES)


def _is_whole(item: Document) -> bool:
    kind = item.get("type")
    if kind in ("reasoning", "compaction"):
        return bool(item.get("encrypted_content"))
    if kind in (None, "message"):
        return bool(item.get("role") and item.get("content"))
    return kind in WHOLE_ITEMS
