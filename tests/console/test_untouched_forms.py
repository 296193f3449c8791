"""Opening a form and saving it loses nothing."""

import httpx
import pytest
from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.datastructures import MultiValueDict
from hypothesis import given
from hypothesis import strategies as st

from executor.admin.forms.building import node_for
from executor.admin.forms.nodes import Sheet, Slot
from executor.config.documents import edits_in
from executor.config.merging import merge
from reach_core.jsontext import Document
from tests.support.ops import unique
from tests.support.pages import Page, row_of
from tests.support.sample import applied, needs_sample, renamed

ENTRIES = [(section, name) for section, named in edits_in(renamed("")).items() for name in named]
SUFFIX = unique("")


@pytest.fixture(scope="module")
def sample(gateway):
    with applied(renamed(SUFFIX)):
        yield


def as_submitted(template, node):
    html = f'<form class="f-form">{render_to_string(template, {"node": node})}'
    return Page(None, httpx.Response(200, text=html, request=httpx.Request("GET", "/"))).values


def assert_survives(admin, section, name):
    before = row_of(section, name)
    page = admin.open(section, name)
    assert "Nothing was changed." in page.submit().text
    # Nor does drawing it again, as choosing a type does.
    assert "Nothing was changed." in page.choose({}).submit().text
    after = row_of(section, name)
    assert (after.spec, after.secrets(), after.revision) == (
        before.spec,
        before.secrets(),
        before.revision,
    )


@needs_sample
@pytest.mark.parametrize(("section", "name"), ENTRIES)
def test_each_entry_of_the_sample_is_saved_unchanged(admin, sample, section, name):
    assert_survives(admin, section, name + SUFFIX)


@needs_sample
def test_editing_one_step_of_a_workflow_changes_nothing_else(admin, sample):
    name = "release" + SUFFIX
    expected = row_of("workflows", name).document()
    expected["steps"][1]["retries"] = 3
    admin.open("workflows", name).submit({"steps.1.retries": "3"})
    assert row_of("workflows", name).document() == expected


def test_values_that_a_browser_would_alter_survive_an_edit_of_another_field(admin, ops, backend):
    schema = {
        "z": {"const": None},
        "a": {"maximum": 123456789012345678901234},
        "on": {"enum": ["NO", "09:00"]},
    }
    tool_id = ops.tool(
        backend.transport(
            auth={"type": "api_token", "token": "s3cret", "header": "X-T", "prefix": ""},
            headers={"X-Pad": "a  b"},
            breaker={},
            max_retries=2,
        ),
        description='\n  lead\r\nand </textarea> "trail" \0\t\n',
        summary="",
        tags=[" padded ", "[]"],
        hints={"404": "two\nlines"},
        input_schema={"type": "object", "properties": schema},
        examples=[],
        idempotency={},
    )
    before = row_of("tools", tool_id)
    assert_survives(admin, "tools", tool_id)
    assert "was saved" in admin.open("tools", tool_id).submit({"name": "标题"}).text
    after = row_of("tools", tool_id)
    assert after.spec.replace('"name":"标题",', "") == before.spec
    assert after.secrets() == {("transport", "auth", "token"): "s3cret"}


def test_a_filter_that_keeps_nothing_is_not_taken_for_no_filter(admin, ops):
    agent = ops.agent({"resource": unique(), "field_filter": [], "window": {}}, groups=[])
    assert admin.open("agents", agent.name).values["groups"] == [""]
    assert_survives(admin, "agents", agent.name)
    page = admin.open("policies", agent.name)
    assert page.values["permissions.0.field_filter"] == ["[]"]
    page.submit({"permissions.0.rate_limit": "5/s"})
    [rule] = row_of("policies", agent.name).document()["permissions"]
    assert (rule["field_filter"], rule["window"], rule["rate_limit"]) == ([], {}, "5/s")


@pytest.mark.parametrize(("rules", "sub_forms"), [(100, True), (101, False)])
def test_a_long_policy_is_saved_unchanged(admin, ops, backend, rules, sub_forms):
    tool_id = ops.tool(backend.transport())
    agent = ops.agent(*({"resource": tool_id, "max_rows": n + 1} for n in range(rules)))
    page = admin.open("policies", agent.name)
    assert ("permissions.0.resource" in page.values) == sub_forms
    assert "Nothing was changed." in page.submit().text


TEXT = st.text(max_size=8) | st.sampled_from(['""', "[]", " a", "a\r\nb", "\n", "no", "1e3"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
TYPED_VALUES = st.one_of(
    st.tuples(st.just(str), TEXT),
    st.tuples(st.just(list[str]), st.lists(TEXT, max_size=3)),
    st.tuples(st.just(dict[str, str]), st.dictionaries(TEXT, TEXT, max_size=3)),
    st.tuples(st.just(Document), st.dictionaries(TEXT, JSON, max_size=3)),
)


@given(TYPED_VALUES)
def test_any_value_comes_back_from_its_input_as_it_was(typed):
    annotation, value = typed
    slot = Slot("key", "key", annotation, value)
    shown = node_for(slot, Sheet(None, QueryDict(), node_for))
    posted = MultiValueDict(as_submitted(shown.template, shown))
    assert posted
    assert node_for(slot, Sheet(None, posted, node_for)).value == value


@given(JSON, JSON, JSON)
def test_merging_keeps_both_sides_or_names_a_clash(opened, mine, theirs):
    assert merge(opened, mine, opened) == (mine, [])
    assert merge(opened, opened, theirs) == (theirs, [])
    apart = merge({"a": opened, "b": opened}, {"a": mine, "b": opened}, {"a": opened, "b": theirs})
    assert apart == ({"a": mine, "b": theirs}, [])
    _, clashes = merge([opened], [mine], [theirs])
    assert bool(clashes) == (opened != mine != theirs != opened)
