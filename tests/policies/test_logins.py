from io import StringIO

import pytest
from django.core.management import call_command
from django.test import override_settings

from policies import logins
from reach_core.clients import client_address
from tests.support.browser import staff_member
from tests.support.ops import unique
from tests.support.pages import Staff
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "192.0.2.1", "192.0.2.1"),
        (1, "192.0.2.66, 192.0.2.1", "192.0.2.1"),
        (2, "192.0.2.66, 192.0.2.1, 10.0.0.1", "192.0.2.1"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
        (1, "", ""),
        (1, "unknown", ""),
        (2, "192.0.2.1", ""),
    ],
)
def test_only_the_proxies_word_on_an_address_is_taken(proxies, forwarded, expected):
    with override_settings(REACH_PROXIES=proxies):
        environ = {"REMOTE_ADDR": "127.0.0.1", "HTTP_X_FORWARDED_FOR": forwarded}
        assert client_address(environ) == expected


def test_a_strangers_guesses_lock_out_only_the_stranger(gateway):
    for number in range(logins.MOST_AT_ADDRESS):
        assert not logins.seconds_to_wait(unique(), f"2001:db8::{number}")
        assert not logins.seconds_to_wait(unique(), "")

    assert logins.seconds_to_wait(unique(), "2001:db8::ffff")
    assert not logins.seconds_to_wait(unique(), "2001:db8:1::1")
    assert not logins.seconds_to_wait(unique(), "")


def test_a_name_is_throttled_when_no_address_is_known(gateway):
    name = unique()

    waits = [logins.seconds_to_wait(name, "") for _ in range(logins.MOST_FOR_NAME + 1)]

    assert list(map(bool, waits)) == [False] * logins.MOST_FOR_NAME + [True]


def test_each_new_password_is_recorded_with_its_author(gateway, monkeypatch):
    # Fixed words, since a random password is now and then too like the random user name.
    member, first, second = staff_member(), "mulberry-WORM-quilt", "junk-PILLOW-oxygen-zoo"
    monkeypatch.setattr("getpass.getpass", lambda prompt: first)
    call_command("changepassword", member.username, stdout=StringIO())
    member.refresh_from_db()
    browser, new = Staff(gateway, member), {"new_password1": second, "new_password2": second}

    for old in ("wrong", first):
        browser.post("/admin/password_change/", {"old_password": old, **new})

    def changes():
        return [r for r in gateway.records(kind="config") if r["name"] == member.username]

    eventually(lambda: [r["author"] for r in changes()] == ["command line", member.username])
    assert second not in str(changes())


def test_the_first_admin_and_each_superuser_of_the_command_line_are_recorded(gateway):
    name = unique("boss")
    call_command("createsuperuser", username=name, email="", interactive=False, stdout=StringIO())

    def made(name):
        return [r for r in gateway.records(kind="config", status="created") if r["name"] == name]

    for [record] in (eventually(lambda: made(name)), made("admin")):
        assert (record["author"], record["after"]["is_superuser"]) == ("command line", True)
