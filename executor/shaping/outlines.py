"""What a tool's output_schema says that shaping needs: the declared fields and the date-times."""

from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from executor.shaping.places import is_table
from reach_core.jsontext import Document, Json
from reach_core.specs import Path
from registry.schemas.walking import parts, walk
from registry.tools import Tool


@dataclass(eq=False)
class Outline:
    """Of one value. The outline of a schema that contains itself contains itself too."""

    fields: dict[str, "Outline"] = field(default_factory=dict)
    other_fields: "Outline | None" = None
    cells: list["Outline | None"] = field(default_factory=list)
    items: "Outline | None" = None
    is_time: bool = False
    # These two are set on the outline of a whole result only.
    holds_times: bool = False
    zone: str | None = None

    def part(self, step: str | int) -> "Outline":
        if isinstance(step, str):
            return self.fields.get(step) or self.other_fields or UNDECLARED
        return (self.cells[step] if step < len(self.cells) else self.items) or UNDECLARED

    def at(self, path: Path) -> "Outline":
        return self.part(path[0]).at(path[1:]) if path else self


UNDECLARED = Outline()
_outlines: WeakKeyDictionary[Tool, Outline] = WeakKeyDictionary()


def outline_for(tool: Tool, data: Json) -> Outline:
    if not tool.spec.output_schema:
        return UNDECLARED
    if tool not in _outlines:
        _outlines[tool] = outline_of(tool.spec.output_schema, tool.operation.timezone)
    return fitted(_outlines[tool], data)


def outline_of(schema: Document, zone: str | None = None) -> Outline:
    holds_times = any(part.get("format") == "date-time" for _, part in walk(schema))
    return replace(_outline(schema, [schema], {}), holds_times=holds_times, zone=zone)


def fitted(outline: Outline, data: Json) -> Outline:
    """A table's schema names its columns as the fields of a record. Its rows are lists of cells."""
    if not is_table(data):
        return outline
    row = outline.at(("rows", 0))
    named = row.fields or outline.part(0).fields or outline.fields
    if "rows" in named or not named:
        return outline
    row = Outline(cells=[named.get(name) for name in data["columns"]])
    return replace(outline, fields={"columns": UNDECLARED, "rows": Outline(items=row)})


def _outline(root: Document, schemas: list[Json], made: dict[frozenset[int], Outline]) -> Outline:
    branches = [part for schema in schemas for part in parts(root, schema)]
    key = frozenset(id(part) for part in branches if part.keys() != {"$ref"})
    if key in made:
        return made[key]
    outline = made[key] = Outline(is_time=any(p.get("format") == "date-time" for p in branches))

    def merged(held: list[Json]) -> Outline | None:
        given = [each for each in held if isinstance(each, dict) or each is True]
        return _outline(root, given, made) if given else None

    declared = [part.get("properties", {}) for part in branches]
    for name in (name for properties in declared for name in properties):
        outline.fields[name] = merged([each.get(name) for each in declared]) or UNDECLARED
    outline.other_fields = merged([part.get("additionalProperties") for part in branches])
    if any("patternProperties" in part for part in branches):
        outline.other_fields = outline.other_fields or UNDECLARED
    outline.items = merged([part.get("items") for part in branches])
    outline.cells = [merged([cell]) for part in branches for cell in part.get("prefixItems", ())]
    return outline
