"""Real descriptions, from outside the project. ALL_OPERATIONS=1 calls every operation."""

import os
import re
from random import Random

import pytest

from reach_core.jsontext import dumps
from reach_core.yamltext import read_document
from tests.imports.oracle import operations_in
from tests.support.environment import SHARED

FILES = sorted(path for path in SHARED.glob("openapi/*") if path.suffix in (".json", ".yaml"))
SAMPLE = 10**6 if os.environ.get("ALL_OPERATIONS") else 25


@pytest.mark.skipif(not FILES, reason="../shared/openapi is absent.")
@pytest.mark.parametrize("file", FILES, ids=lambda path: path.stem)
def test_every_operation_imports_and_is_sent_as_it_is_described(api, file):
    root, random = read_document(file.read_bytes()), Random(file.name)
    operations = operations_in(root)

    printed = api.load(file, base_url=f"{api.backend.url}/base/")

    ids = {found[2]: found[1] for found in re.finditer(r"create tools\.(\S+) \((.*)\)", printed)}
    assert ids.keys() == set(map(str, operations))
    assert all(f"skipped webhook {name}:" in printed for name in root.get("webhooks", ()))
    assert all(len(dumps(tool)) < 70_000 for tool in api.tools.values())
    for operation in random.sample(operations, min(SAMPLE, len(operations))):
        reply = api.agent.call(ids[str(operation)], operation.arguments(random))
        assert reply.outcome == (200, "success"), (str(operation), reply["error"])
        operation.check(api.backend.received[-1], "/base")
