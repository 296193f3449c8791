"""Configuration as users write it, and as it is exported."""

from collections.abc import Iterator

from executor.config.plans import Edits
from executor.config.sections import SECTIONS, Section
from executor.snapshot import Snapshot
from reach_core.jsontext import Document, Json, as_text, well_formed
from reach_core.specs import Invalid, Path, Problem, unknown_key
from reach_core.words import nearest


def entries(document: Json) -> Iterator[tuple[Section, str, Document, Path]]:
    """Each entry of a document, with its section, its name and its place."""
    if not isinstance(document, dict):
        raise Invalid.at((), f"Expected a mapping with sections such as {', '.join(SECTIONS)}.")
    if "tool_id" in document:
        section = SECTIONS["workflows" if "steps" in document else "tools"]
        yield section, name_of(section, document), document, ()
        return
    if unknown := [key for key in document if key not in SECTIONS]:
        raise Invalid([Problem((key,), unknown_key(key, list(SECTIONS))) for key in unknown])
    for name, listed in document.items():
        if listed is not None:
            yield from _entries_of(SECTIONS[name], listed)


def edits_in(document: Json) -> Edits:
    edits: Edits = {}
    for section, name, entry, place in entries(document):
        add(edits, section, name, entry, place)
    return edits


def add(edits: Edits, section: Section, name: str, entry: Document, place: Path) -> None:
    if name in edits.setdefault(section.name, {}):
        raise Invalid.at(place, f"{name!r} appears twice in {section}.")
    edits[section.name][name] = entry


def name_of(section: Section, entry: Document, place: Path = ()) -> str:
    key = section.name_key or "name"
    name = entry.get(key)
    if key not in entry and (misspelt := nearest(key, map(str, entry), cutoff=0.75)):
        raise Invalid.at((*place, misspelt[0]), unknown_key(misspelt[0], [key]))
    if not isinstance(name, str | int) or isinstance(name, bool) or name == "":
        raise Invalid.at((*place, key), "This is required, and must be text.")
    return well_formed(as_text(name))


def with_pruning(edits: Edits, config: Snapshot) -> Edits:
    """Also remove what the edits do not name, in the sections that they have."""
    return {
        name: dict.fromkeys(stored(config, SECTIONS[name])) | documents
        for name, documents in edits.items()
    }


def stored(config: Snapshot, section: Section) -> dict[str, Document]:
    rows = config.rows[section.model]
    return {name: row.document() for name, row in rows.items() if section.holds(row)}


def export(config: Snapshot) -> Document:
    """Holds no secret, and applies unchanged."""
    return {
        name: list(documents.values()) if section.name_key else documents
        for name, section in SECTIONS.items()
        if (documents := stored(config, section))
    }


def _entries_of(section: Section, listed: Json) -> Iterator[tuple[Section, str, Document, Path]]:
    if not isinstance(listed, list if section.name_key else dict):
        shape = "a list of entries" if section.name_key else "a mapping of names to entries"
        raise Invalid.at((section.name,), f"This should be {shape}.")
    for key, entry in enumerate(listed) if isinstance(listed, list) else listed.items():
        place = (section.name, key)
        if not isinstance(entry, dict):
            raise Invalid.at(place, "This should be a mapping of keys to values.")
        name = name_of(section, entry, place) if section.name_key else str(key)
        yield section, name, entry, place
