"""Real Chromium, logged in to the shared gateway's console."""

import os
import shutil

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client
from guardian.shortcuts import assign_perm
from playwright.sync_api import expect, sync_playwright

from tests.support.ops import unique

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
NAMES = ("chromium", "chromium-browser", "google-chrome")


def staff_member(*groups, superuser=False, on_objects=()):
    """A new member of staff. `on_objects` holds pairs of a permission and a row."""
    user = User.objects.create(username=unique("staff"), is_staff=True, is_superuser=superuser)
    user.groups.set(Group.objects.get(name=name) for name in groups)
    for permission, row in on_objects:
        assign_perm(permission, user, row)
    return user


def session_cookie(user):
    """Logs in without hashing a password, which is slow by design."""
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client.cookies["sessionid"].value


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    # Playwright keeps an event loop on this thread, which Django mistakes for async code.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"
    # The default of 5 s is too short on a loaded machine.
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def console(browser, gateway):
    """console(user) is a page. A script error, a 5xx or a request elsewhere fails the test."""
    contexts, faults = [], []

    def stay_local(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(user=None, **options):
        options = {"viewport": {"width": 1440, "height": 900}} | options
        context = browser.new_context(base_url=gateway.url, **options)
        contexts.append(context)
        if user:
            cookie = {"name": "sessionid", "value": session_cookie(user), "url": gateway.url}
            context.add_cookies([cookie])
        context.route(lambda url: not url.startswith(gateway.url), stay_local)
        context.on("weberror", lambda error: faults.append(str(error.error)))
        context.on("response", lambda got: got.status >= 500 and faults.append(got.url))
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
