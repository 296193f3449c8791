"""Reads configuration files, and tells on which line a problem stands."""

import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from executor.config import documents
from executor.config.plans import Edits
from executor.config.sections import SECTIONS
from reach_core import specs
from reach_core.specs import Invalid, Problem
from reach_core.yamltext import read_documents

MOST_BYTES = 64 * 2**20


class FileError(Exception):
    pass


class _File:
    def __init__(self, name: str) -> None:
        self.name = name
        try:
            with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
                self.content = file.read(MOST_BYTES + 1)
            if len(self.content) > MOST_BYTES:
                raise FileError(f"{name}: it is over {MOST_BYTES // 2**20} MB.")
            self.documents = read_documents(self.content)
        except OSError as error:
            raise FileError(f"{name}: {error.strerror}.") from None
        except ValueError as error:
            raise FileError(f"{name}: {error}.") from None
        if not self.documents:
            raise FileError(f"{name}: it holds no configuration.")

    def locate(self, path: specs.Path) -> str:
        while path and path not in self._lines:
            path = path[:-1]
        return f"{self.name}:{self._lines[path]}" if path else self.name

    @cached_property
    def _lines(self) -> dict[specs.Path, int]:
        lines: dict[specs.Path, int] = {}
        with suppress(ValueError):
            read_documents(self.content, lines)
        return lines


class Files:
    def __init__(self, names: list[str]) -> None:
        self.edits: Edits = {}
        self._origins: dict[specs.Path, tuple[_File, specs.Path]] = {}
        for file in map(_File, names):
            for number in range(len(file.documents)):
                try:
                    self._read(file, number)
                except Invalid as invalid:
                    told = (f"{file.locate((number, *p.path))}: {p}" for p in invalid.problems)
                    raise FileError("\n".join(told)) from None

    def describe(self, problem: Problem) -> str:
        if origin := self._origins.get(problem.path[:2]):
            file, place = origin
            return f"{file.locate((*place, *problem.path[2:]))}: {problem}"
        return str(problem)

    def _read(self, file: _File, number: int) -> None:
        document = file.documents[number]
        for section, name, entry, place in documents.entries(document):
            documents.add(self.edits, section, name, entry, place)
            self._origins[section.name, name] = file, (number, *place)
        # `tools: []` is a section to prune. A bare `tools:` counts as left out, like any empty key.
        for name in SECTIONS:
            if document.get(name) is not None:
                self.edits.setdefault(name, {})
