import re

import httpx
import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import Group, User
from playwright.sync_api import expect

from registry.models import Tool
from tests.support.backend import HANG_UP
from tests.support.browser import session_cookie, staff_member
from tests.support.ops import unique
from tests.support.staff import Manager, team
from tests.support.waiting import at_once, eventually

PASSWORD = "correct horse battery"


def test_an_approver_sees_the_exact_arguments_and_the_trace_and_decides(
    gateway, ops, backend, console
):
    lookup, pay = (ops.tool(backend.transport("/", {"due": 7})) for _ in range(2))
    session = ops.agent(lookup, {"resource": pay, "approval": True}).session()
    gateway.record(session.call(lookup))
    first = session.call(pay, {"to": "<b>13800138000</b>\u202e"})
    second = session.call(pay, {"to": "other"})
    page = console(staff_member("Approver"))

    page.goto(f"/admin/executor/approval/?q={pay}")
    page.get_by_role("link", name=pay).first.click()
    expect(page.locator("#arguments")).to_contain_text('"<b>13800138000</b>\\u202e"')
    expect(page.get_by_role("cell", name=lookup)).to_be_visible()
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("The call is approved.")).to_be_visible()
    page.goto(f"/admin/executor/approval/{second['call_id']}/change/")
    page.get_by_label("Reason").fill("Wrong account.")
    page.get_by_role("button", name="Reject").click()

    assert session.follow(first)["status"] == "success"
    assert "Wrong account." in session.follow(second)["error"]["message"]


def test_ops_record_what_happened_to_an_unknown_write(ops, backend, console):
    tool = ops.tool(backend.transport("/", HANG_UP, method="POST"))
    agent = ops.agent(tool)
    lost = agent.call(tool)
    page = console(staff_member("Ops"))

    page.goto(f"/admin/executor/unknownwrite/?q={tool}")
    page.get_by_role("link", name=tool).click()
    page.get_by_role("button", name="It took effect").click()

    expect(page.get_by_text("What happened is recorded.")).to_be_visible()
    assert agent.follow(lost)["status"] == "success"


def test_a_superuser_makes_a_team_and_a_member_and_both_are_audited(gateway, ops, console):
    tool, group, name = ops.tool({"type": "http", "url": "http://a.invalid"}), unique(), unique()
    boss = staff_member(superuser=True)
    page = console(boss)

    page.goto("/admin/auth/group/add/")
    page.fill("#id_name", group)
    page.select_option("#id_edits_tools", label=tool, force=True)
    page.click("[name=_save]")
    page.goto("/admin/auth/user/add/")
    page.fill("#id_username", name)
    page.fill("#id_password1", PASSWORD)
    page.fill("#id_password2", PASSWORD)
    page.select_option("#id_groups", label=group, force=True)
    page.click("[name=_save]")
    page.wait_for_url(re.compile("/change/"))

    member, row = User.objects.get(username=name), Tool.objects.get(name=tool)
    assert member.is_staff
    assert member.has_perm("change_tool", row)
    assert not member.has_perm("approve_tool", row)

    page.goto(f"/admin/auth/group/{Group.objects.get(name=group).pk}/change/")
    assert page.locator("#id_edits_tools option[selected]").all_text_contents() == [tool]
    page.select_option("#id_edits_tools", [], force=True)
    page.click("[name=_save]")
    page.wait_for_url(re.compile("/group/$"))
    assert not User.objects.get(username=name).has_perm("change_tool", row)

    def changes():
        found = [r for r in gateway.records(kind="config") if r["author"] == boss.username]
        return len(found) == 3 and found

    made, joined, taken = eventually(changes)
    assert made["after"]["edits_tools"] == taken["before"]["edits_tools"] == [tool]
    assert (joined["after"]["groups"], "edits_tools" in taken["after"]) == ([group], False)
    assert "pbkdf2" not in joined["body"]


@pytest.mark.parametrize("path", ["auth/user/", "auth/user/{pk}/password/", "auth/group/add/"])
def test_staff_cannot_give_themselves_rights_whatever_they_hold(gateway, path):
    rights = [f"{verb}_{kind}" for verb in ("add", "change", "view") for kind in ("user", "group")]
    member, boss = staff_member("Ops", team(*rights)), staff_member(superuser=True)

    def status(user):
        cookie = {"Cookie": f"sessionid={session_cookie(user)}"}
        return httpx.get(
            f"{gateway.url}/admin/{path.format(pk=boss.pk)}", headers=cookie
        ).status_code

    assert (status(member), status(boss)) == (403, 200)


def test_staff_issue_and_revoke_their_own_tokens_only(gateway, console, operator):
    page = console(staff_member("Auditor"))

    page.goto("/admin/policies/stafftoken/add/")
    page.get_by_role("button", name="Issue a token").click()
    script = Manager(gateway, page.inner_text("#token"))
    assert script.get("tools", limit=1).http_status == 200

    page.wait_for_load_state()
    page.reload()
    expect(page.locator("#token")).to_have_count(0)
    page.goto("/admin/policies/stafftoken/")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    page.locator("#result_list tbody a").first.click()
    page.goto(page.url.replace("/change/", "/delete/"))
    page.get_by_role("button", name="Yes").click()
    eventually(lambda: script.get("tools").http_status == 401)


def test_logins_are_throttled_even_when_made_at_once(gateway):
    victim, other = staff_member(), staff_member()
    for member in (victim, other):
        member.password = PBKDF2PasswordHasher().encode(PASSWORD, "salt", iterations=1)
        member.save()

    def log_in(member, password):
        with httpx.Client(base_url=gateway.url, timeout=90) as browser:
            browser.get("/admin/login/")
            form = {"username": member.username, "password": password}
            form["csrfmiddlewaretoken"] = browser.cookies["csrftoken"]
            reply = browser.post("/admin/login/", data=form)
        return "in" if reply.is_redirect else "wait" if "Too many" in reply.text else "wrong"

    guesses = at_once(7, lambda number: log_in(victim, f"guess {number}"))

    assert sorted(guesses) == ["wait"] * 2 + ["wrong"] * 5
    assert (log_in(victim, PASSWORD), log_in(other, PASSWORD)) == ("wait", "in")

    def logged():
        return [
            r["status"] for r in gateway.records(kind="login") if r.get("staff") == victim.username
        ]

    eventually(lambda: logged() == ["denied"] * 5)
