import re

from hypothesis import given, settings
from hypothesis import strategies as st

from policies.filtering import common_fields, covers, first_rows, keep_fields, within_bytes
from policies.patterns import PatternIndex
from reach_core.jsontext import dumps
from tests.policies.rulebooks import BOT, FOR_ALICE, ORDER, Target, decide, policy, rulebook

NAMES = st.sampled_from("abc")
PATHS = st.lists(NAMES, min_size=1, max_size=3).map(".".join)
FILTERS = st.lists(PATHS, max_size=4).map(tuple)
VALUES = st.recursive(
    st.integers(0, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=12,
)
RESULTS = st.dictionaries(NAMES, VALUES) | st.lists(VALUES, max_size=4)
PERMISSIONS = st.fixed_dictionaries(
    {"resource": st.sampled_from(["*", "order_*", "crm://order/*", "tag:order", "other"])},
    optional={
        "action": st.sampled_from(["*", "read", "write"]),
        "allowed": st.sampled_from([True, True, True, False]),
        "when": st.sampled_from(["args.n > 1", "args.n < 3", "args.absent"]),
        "window": st.sampled_from([{"days": "mon"}, {"days": "tue"}]),
        "field_filter": FILTERS,
        "max_rows": st.integers(1, 5),
        "rate_limit": st.sampled_from(["1/s", "9/min"]),
        "approval": st.booleans(),
    },
)
PRINCIPALS = st.sampled_from(["*", "agent:bot", "group:sales", "user:*", "group:managers"])
DRAFTS = st.tuples(PRINCIPALS, PERMISSIONS, st.sampled_from(["enforce"] * 3 + ["audit_only"]))
POLICIES = st.lists(DRAFTS, max_size=6).map(
    lambda drafts: [
        policy(rule, name=f"p{number}", principals=who, mode=mode)
        for number, (who, rule, mode) in enumerate(drafts)
    ]
)
CALLS = st.fixed_dictionaries(
    {
        "target": st.sampled_from([ORDER, Target(action="write")]),
        "args": st.fixed_dictionaries({"n": st.integers(0, 4)}),
    }
)
SUBJECTS = st.sampled_from([BOT, FOR_ALICE])


def assert_no_wider(narrow, wide):
    if not narrow.allowed:
        return
    assert wide.allowed
    assert narrow.approval >= wide.approval
    assert set(narrow.rate_limits) >= set(wide.rate_limits)
    assert (narrow.limits.max_rows or 99) <= (wide.limits.max_rows or 99)
    if wide.limits.fields is not None:
        assert all(covers(wide.limits.fields, path) for path in narrow.limits.fields)


@settings(max_examples=200)
@given(POLICIES, PRINCIPALS, PERMISSIONS, SUBJECTS, CALLS)
def test_adding_a_deny_rule_never_widens_access(policies, who, rule, subject, call):
    denial = policy(rule | {"allowed": False}, name="new", principals=who)

    before = decide(*policies, subject=subject, **call)

    assert_no_wider(decide(*policies, denial, subject=subject, **call), before)


@settings(max_examples=200)
@given(POLICIES, CALLS)
def test_adding_a_user_never_widens_access(policies, call):
    assert_no_wider(decide(*policies, subject=FOR_ALICE, **call), decide(*policies, **call))


@given(POLICIES, SUBJECTS, CALLS)
def test_order_and_audit_only_policies_change_no_outcome(policies, subject, call):
    enforced = [each for each in policies if each["mode"] == "enforce"]

    first, second = (decide(*each, subject=subject, **call) for each in (policies, enforced[::-1]))

    assert_no_wider(first, second)
    assert_no_wider(second, first)


@given(POLICIES, SUBJECTS, CALLS)
def test_a_tool_that_can_be_called_is_offered(policies, subject, call):
    offered = rulebook(*policies).offers(subject, call["target"])

    assert offered >= decide(*policies, subject=subject, **call).allowed


@given(st.lists(st.text("ab*", min_size=1, max_size=5), max_size=6), st.text("ab", max_size=5))
def test_the_index_finds_what_a_regular_expression_would(patterns, name):
    expected = {n for n, each in enumerate(patterns) if re.fullmatch(each.replace("*", ".*"), name)}

    assert PatternIndex([each] for each in patterns).find([name]) == expected


def leaves(value, path=""):
    if isinstance(value, dict):
        return [leaf for key, item in value.items() for leaf in leaves(item, f"{path}.{key}")]
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item, path)]
    return [] if value is None else [(path[1:], value)]


@given(RESULTS, FILTERS)
def test_a_filter_keeps_exactly_the_values_under_its_paths(data, fields):
    kept, removed = keep_fields(data, fields)

    assert leaves(kept) == [leaf for leaf in leaves(data) if covers(fields, leaf[0])]
    assert bool(removed) == (kept != data)
    assert keep_fields(kept, fields) == (kept, [])


@given(RESULTS, FILTERS, FILTERS)
def test_the_intersection_of_two_filters_keeps_what_both_do(data, first, second):
    in_turn = keep_fields(keep_fields(data, first)[0], second)[0]

    assert leaves(keep_fields(data, common_fields(first, second))[0]) == leaves(in_turn)


@given(RESULTS, st.integers(1, 60))
def test_a_cap_on_bytes_is_kept_and_says_when_it_cut(data, most):
    kept, cut = within_bytes(data, most)

    assert kept is None or len(dumps(kept)) <= most
    assert cut == (kept != data)


@given(st.lists(VALUES, max_size=6), st.integers(1, 4))
def test_max_rows_cuts_a_list_wherever_the_backend_wraps_it(rows, most):
    wrapped = first_rows({"page": {"rows": rows}}, most)

    assert wrapped == ({"page": {"rows": rows[:most]}}, len(rows) > most)
