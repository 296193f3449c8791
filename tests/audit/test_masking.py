from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.masking import MOST_CHARACTERS, for_log
from reach_core.jsontext import dumps

M = "[masked]"


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        ("电话13800138000请回电", f"电话{M}请回电"),
        ("+86 138 0013 8000", M),
        ("008613800138000", M),
        ("13800138000,13900139000", f"{M},{M}"),
        ("(010)65529988", M),
        ("(202)5550147", M),
        ("call 202-555-0147.", f"call {M}."),
        ("+44 20 7946 0958", M),
        ("ssn 078-05-1120", f"ssn {M}"),
        ("card 4111 1111 1111 1111", f"card {M}"),
        ("身份证11010519491231002X", f"身份证{M}"),
        ("Write to a.b+c@mail.example.co.uk.", f"Write to {M}."),
        ("请发到li@example.com谢谢", f"请发到{M}谢谢"),
        ("josé@example.com", M),
        ("o'brien@example.com", M),
        ("张三@example.com", M),
        ("/find?mail=kim%40example.com&n=1", f"/find?mail={M}&n=1"),
        ("postgres://app:p@ss@db.internal/x", f"postgres://{M}@db.internal/x"),
        ("WHERE password = 'two words' AND 1", f"WHERE password = '{M}' AND 1"),
        ('{"api_key": "a b\\"c", "n": 1}', f'{{"api_key": "{M}", "n": 1}}'),
        ('{\\"secret\\":\\"abc\\"}', f'{{\\"secret\\":\\"{M}\\"}}'),
        ("?access_token=abc123&page=2", f"?access_token={M}&page=2"),
        ("X-API-Key: abc123", f"X-API-Key: {M}"),
        ("我的密码是hunter2，谢谢", f"我的密码是{M}，谢谢"),
        ("Authorization: Basic dXNlcjpwYXNz", f"Authorization: Basic {M}"),
        ("BEARER abcdefgh12345", f"BEARER {M}"),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", M),
        ("use sk-" + "a" * 30, f"use {M}"),
        ("ghp_" + "a" * 36, M),
        ("reach_key_" + "a" * 43, M),
        ("a -----BEGIN RSA PRIVATE KEY-----\nMII\n-----END RSA PRIVATE KEY----- b", f"a {M} b"),
    ],
)
def test_secrets_and_personal_data_in_text_are_masked(text, logged):
    assert for_log(text) == (logged, True)


@pytest.mark.parametrize(
    "value",
    [
        *(1767225600000, "1767225600000", 1767225600, "20310309123456789012"),
        *("ORD13800138000123", "?part=4410-20387", "2031-03-09T08:00:00+08:00", "10.20.130.40"),
        *(9123456789012345677, 123456789012345678901234, Decimal("12345678901.1234567890")),
        *("4111111111111112", "550e8400-e29b-41d4-a716-446655440000", "react@18.2.0"),
        *("Reset the password today", "task-force-on-the-quality-of-everything"),
        {"max_tokens": 5, "passenger": "Li", "has_password": True, "token": None, "hotel": "Ritz"},
        {"columns": ["name"], "rows": [["Li"]]},
        {"name": "colour", "value": "red"},
    ],
)
def test_ordinary_values_are_logged_as_they_are(value):
    assert for_log(value) == (value, False)


@pytest.mark.parametrize(
    "name",
    [
        *("password", "Password", "newPassword", "DBPassword", "password_hash", "clientSecret"),
        *("X-API-Key", "PRIVATE-TOKEN", "accesstoken", "Set-Cookie", "phoneNumber", "pin", "密码"),
    ],
)
def test_a_sensitive_name_masks_whatever_it_holds(name):
    assert for_log([{"user": {name: {"a": 1}}}]) == ([{"user": {name: M}}], True)


@pytest.mark.parametrize(
    ("value", "logged"),
    [
        (
            {"columns": ["id", "password"], "rows": [(1, "hunter2"), [2, None]]},
            {"columns": ["id", "password"], "rows": [[1, M], [2, None]]},
        ),
        ({"name": "Authorization", "value": "abc"}, {"name": "Authorization", "value": M}),
        ({"contact": 13800138000, "card": 4111111111111111}, {"contact": M, "card": M}),
        (("kim@example.com",), [M]),
        ({"a@example.com": 1, "b@example.com": 2}, {f"{M} 0": 1, f"{M} 1": 2}),
    ],
)
def test_data_is_masked_whatever_shape_it_comes_in(value, logged):
    assert for_log(value) == (logged, True)


@pytest.mark.parametrize(
    "value",
    [
        "x" * 10**6,
        "1" * 10**6,
        "a@" * 10**5,
        "password='" * 10**5,
        list(range(10**5)),
        [10**4000] * 1000,
        {str(n): n for n in range(10**5)},
        {"columns": ["password"], "rows": [["hunter2"]] * 10**5},
    ],
    ids=range(8),
)
def test_what_is_logged_is_bounded_and_says_so(value):
    logged = for_log(value)
    assert logged.altered
    assert len(dumps(logged.value)) < 3 * MOST_CHARACTERS
    assert b"[cut: " in dumps(logged.value)
    assert b"hunter2" not in dumps(logged.value)


@given(st.integers(MOST_CHARACTERS - 50, MOST_CHARACTERS + 450))
def test_a_cut_leaves_no_half_of_an_address(before):
    assert "kimberly" not in for_log(" " * before + "kimberly@example.com" + " " * 900).value


def test_masking_can_be_switched_off(settings):
    settings.REACH_AUDIT_MASKING = False
    value = {"password": "x", "contact": 13800138000}
    assert for_log(value) == (value, False)
