"""The names and types in a result. A reply's whole schema can reach most of a large API."""

from collections import deque

from reach_core.jsontext import Document, Json
from registry.schemas.combining import Resolve, expanded
from registry.schemas.dialects import types_of

MOST_FIELDS = 150
MOST_LEVELS = 4


class Outliner:
    def __init__(self, resolve: Resolve) -> None:
        self._resolve = resolve
        self._shapes: dict[str, Document] = {}

    def outline(self, written: Json) -> Document:
        """An object has all of its properties or none, and the nearest objects come first."""
        root: Document = {}
        waiting, fields = deque([(root, written, 0)]), 0
        while waiting:
            outline, written, level = waiting.popleft()
            shape = self._shape(written)
            if kinds := types_of(shape):
                kinds += ["null"] if "nullable" in shape and "null" not in kinds else []
                outline["type"] = kinds if len(kinds) > 1 else kinds[0]
            properties = shape.get("properties", {})
            if level == MOST_LEVELS or (fields and fields + len(properties) > MOST_FIELDS):
                continue
            fields += len(properties)
            for name, each in properties.items():
                inner = outline.setdefault("properties", {}).setdefault(name, {})
                waiting.append((inner, each, level + 1))
            if "items" in shape:
                waiting.append((outline.setdefault("items", {}), shape["items"], level + 1))
        return root

    def _shape(self, written: Json) -> Document:
        if not isinstance(written, dict) or written.keys() != {"$ref"}:
            return expanded(written, self._resolve)
        if (reference := str(written["$ref"])) not in self._shapes:
            self._shapes[reference] = expanded(written, self._resolve)
        return self._shapes[reference]
