from hypothesis import given, reject
from hypothesis import strategies as st

from registry.connectors.errors import BadArguments
from registry.connectors.sql.tokens import joined, tokenise

DIALECTS = st.sampled_from(["postgres", "mysql"])
PIECES = [*"'\"`\\-#*/$;\n eE1.:a字", "--", "/*", "*/", "$$", "''"]
TRICKY = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@given(TRICKY, DIALECTS)
def test_what_is_sent_splits_into_the_tokens_that_were_judged(sql, dialect):
    try:
        judged = tokenise(sql, dialect)
    except BadArguments:
        reject()

    sent = tokenise(joined(judged, {}), dialect)

    assert [(t.kind, t.text) for t in sent] == [(t.kind, t.text) for t in judged]


@given(TRICKY, DIALECTS)
def test_any_text_in_a_string_is_one_token(text, dialect):
    escaped = text.replace("\\", "\\\\") if dialect == "mysql" else text
    literal = "'" + escaped.replace("'", "''") + "'"

    assert [token.kind for token in tokenise(f"SELECT {literal}", dialect)] == ["word", "string"]
