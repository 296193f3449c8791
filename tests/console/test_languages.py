"""The console in Simplified Chinese."""

import gettext
import os
import shutil

import pytest
from playwright.sync_api import expect

from reach_site.console import catalogue
from tests.support.browser import staff_member
from tests.support.pages import Staff
from tests.support.staff import Manager

CHINESE = {"Accept-Language": "zh-CN,zh;q=0.9,en;q=0.8"}


def texts_in(compiled):
    with compiled.open("rb") as file:
        return gettext.GNUTranslations(file)._catalog


@pytest.mark.parametrize("file", catalogue.catalogues(), ids=lambda file: file.parts[-3])
def test_every_text_is_translated_and_the_compiled_file_is_current(file, tmp_path):
    if not shutil.which("xgettext"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("GNU gettext is not installed.")
    refreshed = catalogue.refreshed(file)
    (tmp_path / "django.po").write_text(refreshed)
    catalogue.compile_to(tmp_path / "django.po", tmp_path / "django.mo")

    assert catalogue.untranslated(refreshed) == "", "Run ./reach messages"
    assert texts_in(file.with_suffix(".mo")) == texts_in(tmp_path / "django.mo"), (
        "Run ./reach messages"
    )


def test_the_browsers_language_holds_until_the_reader_chooses_another(console):
    page = console(locale="zh-CN")
    page.goto("/admin/registry/tool/add/")
    expect(page.get_by_text("欢迎回到")).to_be_visible()
    page.get_by_role("button", name="English").click()
    expect(page.get_by_text("Welcome back to")).to_be_visible()
    assert page.url.endswith("?next=/admin/registry/tool/add/")

    operator = staff_member("Ops")
    page = console(operator, locale="en-GB")
    page.goto("/admin/registry/tool/add/")
    page.get_by_text(operator.username).click()
    page.get_by_role("button", name="简体中文").click()
    expect(page.get_by_label("工具 ID")).to_be_visible()
    expect(page.get_by_text("告诉模型此工具做什么、何时使用。")).to_be_visible()


def test_the_apis_answer_in_english_whatever_the_thread_served_before(gateway, ops):
    agent, manager = ops.agent(), Manager.of(gateway, "Auditor")
    reader = Staff(gateway, manager.user)
    reader.http.headers.update(CHINESE)
    for _ in range(6):
        assert "智能体" in reader.get("/admin/policies/agent/").text
        for path, sender in (("/api/v1/tools", agent), ("/api/v1/manage/calls", manager)):
            refusal = reader.http.put(path, headers=sender.headers)
            assert (refusal.status_code, refusal.text.isascii()) == (405, True)
    refusal = reader.http.delete(f"/api/v1/manage/agents/{agent.name}", headers=manager.headers)
    assert refusal.json()["error"]["message"].isascii()
