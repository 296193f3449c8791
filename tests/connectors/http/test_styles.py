from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from registry.connectors.errors import BadArguments
from registry.connectors.http.fields import Field, url_encoded
from registry.connectors.http.requests import fill
from registry.connectors.http.settings import Encoding

VALUES = ("one", ["a", "b"], {"x": 1, "y": 2})


@pytest.mark.parametrize(
    ("style", "explode", "written"),
    [
        ("simple", False, ["one", "a,b", "x,1,y,2"]),
        ("simple", True, ["one", "a,b", "x=1,y=2"]),
        ("label", False, [".one", ".a,b", ".x,1,y,2"]),
        ("label", True, [".one", ".a.b", ".x=1.y=2"]),
        ("matrix", False, [";v=one", ";v=a,b", ";v=x,1,y,2"]),
        ("matrix", True, [";v=one", ";v=a;v=b", ";x=1;y=2"]),
    ],
)
def test_a_path_value_is_written_in_its_style(style, explode, written):
    encodings = {"v": Encoding(style=style, explode=explode)}

    assert [fill("{v}", {"v": value}, encodings) for value in VALUES] == written


@pytest.mark.parametrize(
    ("encoding", "written"),
    [
        ({}, ["v=one", "v=a&v=b", 'v={"x":1,"y":2}']),
        ({"style": "form"}, ["v=one", "v=a&v=b", "x=1&y=2"]),
        ({"style": "form", "explode": False}, ["v=one", "v=a,b", "v=x,1,y,2"]),
        ({"style": "spaceDelimited"}, ["v=one", "v=a b", "v=x 1 y 2"]),
        ({"style": "pipeDelimited", "explode": True}, ["v=one", "v=a&v=b", "x=1&y=2"]),
        ({"style": "deepObject"}, ["v=one", "v[0]=a&v[1]=b", "v[x]=1&v[y]=2"]),
    ],
)
def test_a_query_value_is_written_in_its_style(encoding, written):
    fields = [Field("v", value, Encoding(**encoding)) for value in VALUES]

    assert [unquote(url_encoded([field])) for field in fields] == written


def test_a_value_that_the_backend_would_split_is_refused():
    with pytest.raises(BadArguments, match="separates the values of v"):
        url_encoded([Field("v", ["a|b"], Encoding(style="pipeDelimited"))])


@given(st.text(min_size=1), st.lists(st.text()), st.booleans())
def test_any_text_is_read_back_from_a_query_as_it_was_given(name, values, allow_reserved):
    query = url_encoded([Field(name, values, Encoding(allow_reserved=allow_reserved))])

    assert parse_qsl(query, keep_blank_values=True) == [(name, value) for value in values]
    assert "#" not in query
