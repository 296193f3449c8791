from datetime import datetime

import pytest

from policies.decisions import Limits
from policies.specs import PolicySpec
from reach_core.specs import Invalid
from tests.policies.rulebooks import BOT, FOR_ALICE, ORDER, Target, decide, policy, rulebook

OFFICE = {"days": ["mon", "Friday"], "from": "9:00", "to": "18:00", "timezone": "Asia/Shanghai"}
NIGHT = {"days": "fri", "from": "22:00", "to": "06:00"}
NEW_YORK = {"from": "09:00", "to": "10:00", "timezone": "America/New_York"}


def test_nothing_is_allowed_without_a_rule():
    assert decide(policy({})).allowed
    assert decide().reason == "No rule allows agent bot to read order_query."


@pytest.mark.parametrize(
    ("resource", "allowed"),
    [
        *[(name, True) for name in ("order_*", "*_query", "crm://*/detail", "tag:order", "*")],
        *[(name, False) for name in ("order", "order/detail", "crm://order", "order.query", "o*r")],
    ],
)
def test_a_rule_names_a_tool_by_id_resource_or_tag(resource, allowed):
    assert decide(policy({"resource": resource})).allowed is allowed


@pytest.mark.parametrize(
    ("principal", "allowed"),
    [("group:sales", True), ("Agent: b*", True), ("*", True), ("agent:sales", False)],
)
def test_a_policy_names_an_agent_or_its_group(principal, allowed):
    assert decide(policy({}, principals=principal)).allowed is allowed


def test_a_grant_without_an_action_covers_reads_and_a_denial_covers_everything():
    write = Target(action="write")

    assert "Rule p#1 allows only read." in decide(policy({}), target=write).reason
    assert decide(policy({"action": "*"}), target=write).allowed
    assert not decide(policy({"action": "*"}, {"allowed": False}), target=write).allowed


def test_allow_all_with_denials_is_a_block_list():
    rules = policy({"resource": "*", "action": "*"}, {"resource": "tag:order", "allowed": False})

    assert decide(rules, target=Target(("other",))).allowed
    assert decide(rules).reason == "Rule p#2 denies read on order_query."


@pytest.mark.parametrize(
    ("amount", "granted", "denied"),
    [(50, True, True), (99.5, True, True), (100, False, False)]
    + [(unreadable, False, True) for unreadable in ("50", None, 2**70, [1], "a\0b")],
)
def test_a_condition_that_cannot_be_evaluated_grants_nothing_and_still_denies(
    amount, granted, denied
):
    small, args = {"when": "args.amount < 100"}, {"amount": amount}

    assert decide(policy(small), args=args).allowed is granted
    assert decide(policy({}, small | {"allowed": False}), args=args).allowed is not denied


def test_a_condition_that_cannot_be_evaluated_still_limits():
    rules = policy({}, {"when": "args.big", "approval": True, "max_rows": 5})

    assert not decide(rules, args={"big": False}).approval
    assert (decide(rules).approval, decide(rules).limits.max_rows) == (True, 5)


def test_a_denial_says_which_condition_was_not_met():
    decision = decide(policy({"when": 'args.env == "staging"'}), args={"env": "production"})

    assert decision.reason.endswith('Rule p#1 holds only when args.env == "staging".')
    assert decision.rules == ("p#1",)


@pytest.mark.parametrize(
    ("window", "moment", "is_open"),
    [
        (OFFICE, "2031-03-10T01:00Z", True),
        (OFFICE, "2031-03-10T00:59Z", False),
        (OFFICE, "2031-03-10T10:00Z", False),
        (OFFICE, "2031-03-11T02:00Z", False),
        (NIGHT, "2031-03-14T23:00Z", True),
        (NIGHT, "2031-03-15T05:59Z", True),
        (NIGHT, "2031-03-15T23:00Z", False),
        (NIGHT, "2031-03-14T05:00Z", False),
        ({"days": "sun", "from": "23:00", "to": "01:00"}, "2031-03-10T00:30Z", True),
        (NEW_YORK, "2031-03-08T14:30Z", True),
        (NEW_YORK, "2031-03-10T14:30Z", False),
        (NEW_YORK, "2031-03-10T13:30Z", True),
    ],
)
def test_a_window_follows_its_time_zone_and_runs_overnight(window, moment, is_open):
    assert decide(policy({"window": window}), now=datetime.fromisoformat(moment)).allowed is is_open


@pytest.mark.parametrize(
    ("permission", "told"),
    [
        ({"when": "args.env == staging"}, "permissions[0].when: line 1, column 13"),
        ({"when": "1 + 1"}, "must give a bool"),
        ({"window": {"timezone": "Mars/Base"}}, "permissions[0].window.timezone"),
        ({"window": {"from": "25:00"}}, "permissions[0].window.from"),
        ({"window": {"days": ["moon"]}}, "permissions[0].window.days[0]"),
        ({"rate_limit": "often"}, "permissions[0].rate_limit"),
        ({"max_row": 5}, "'max_rows'"),
    ],
)
def test_a_mistake_is_refused_with_its_place(permission, told):
    with pytest.raises(Invalid) as refused:
        PolicySpec.read(policy(permission))

    assert told in str(refused.value)


def test_the_limits_of_every_matching_rule_apply():
    decision = decide(
        policy(
            {"field_filter": ["status", "items"], "max_rows": 9, "rate_limit": "5/s"},
            {"field_filter": ["items.sku", "phone"], "max_rows": 3, "max_bytes": 99},
            {"rate_limit": "100/min", "approval": True},
        )
    )

    assert decision.limits == Limits(("items.sku",), 3, 99)
    assert [limit.calls for limit in decision.rate_limits] == [5, 100]
    assert decision.approval


def test_a_call_for_a_user_needs_both_to_be_allowed():
    agents = policy({"field_filter": ["a", "b"]})
    users = policy({"field_filter": ["b", "c"]}, name="u", principals="group:managers")

    assert decide(agents, users, subject=FOR_ALICE).limits.fields == ("b",)
    assert "No rule allows user alice" in decide(agents, subject=FOR_ALICE).reason
    assert "No rule allows agent bot" in decide(users, subject=FOR_ALICE).reason


def test_an_audit_only_policy_changes_no_outcome_and_says_what_it_would():
    denial = decide(policy({}), policy({"allowed": False}, name="trial", mode="audit_only"))
    grant = decide(policy({}, mode="audit_only"))

    assert (denial.allowed, denial.if_enforced.rules) == (True, ("trial#1",))
    assert (grant.allowed, grant.if_enforced.allowed) == (False, True)
    assert not rulebook(policy({}, mode="audit_only")).knows(BOT, ORDER)


def test_an_audit_only_agent_is_still_bound_by_its_users_rules():
    assert decide(subject=BOT._replace(audit_only=True)).allowed
    assert not decide(subject=FOR_ALICE._replace(audit_only=True)).allowed
