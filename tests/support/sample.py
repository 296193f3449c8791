"""The sample configuration of the interface's description, which is kept outside the checkout."""

import re
from contextlib import contextmanager

import pytest

from executor.config.applying import apply
from executor.config.documents import edits_in
from reach_core.yamltext import read_document
from tests.support.environment import SHARED
from tests.support.ops import TESTS

SOURCE = SHARED / "INTERFACE.md"
SAMPLE = re.search(r"```yaml\n(.*?)```", SOURCE.read_text(), re.S)[1] if SOURCE.exists() else "{}"

needs_sample = pytest.mark.skipif(not SOURCE.exists(), reason=f"{SOURCE} is absent")


def renamed(suffix):
    """Under names of its own, since tests share the gateway."""
    names = [name for named in edits_in(read_document(SAMPLE)).values() for name in named]
    words = "|".join(map(re.escape, [*names, "marketing"]))
    return read_document(re.sub(rf"\b({words})\b(?![./])", rf"\1{suffix}", SAMPLE))


@contextmanager
def applied(document):
    edits = edits_in(document)
    apply(edits, TESTS)
    yield
    apply({section: dict.fromkeys(named) for section, named in edits.items()}, TESTS)
