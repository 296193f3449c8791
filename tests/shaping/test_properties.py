"""What holds of every result and every budget."""

from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from executor.shaping import Window, count_tokens
from executor.shaping.cuts import Source
from executor.shaping.outlines import UNDECLARED
from executor.shaping.paging import page_of
from executor.shaping.places import find, main_part, spell
from executor.shaping.results import fit
from executor.shaping.trimming import trim
from reach_core.jsontext import dumps
from registry.schemas.walking import at

names = st.sampled_from(["id", "a.b", "$", "0", "", "名字", 'x["y"]', "rows", "columns", " "])
texts = st.builds(str.__mul__, st.text('ab 1"\n订😀', max_size=6), st.sampled_from([1, 1, 3, 70]))
scalars = st.sampled_from([None, True, 1, 1.0, 10**25, Decimal("0.10000000000000000001")]) | texts
values = st.recursive(
    scalars,
    lambda inner: (
        st.dictionaries(names, inner, max_size=4)
        | st.lists(inner, max_size=4)
        | st.builds(list.__mul__, st.lists(inner, max_size=2), st.sampled_from([4, 30])).filter(
            lambda items: len(dumps(items)) < 10_000
        )
    ),
    max_leaves=8,
)
numbered = st.builds(lambda item, n: [{"n": i, "v": item} for i in range(n)], scalars, st.just(70))
maps = st.builds(lambda item: {f"k{n}": item for n in range(210)}, scalars)
tables = st.builds(
    lambda row, count: {"columns": ["c"] * len(row), "rows": [row] * count},
    st.lists(scalars, min_size=1, max_size=3),
    st.integers(0, 70),
)
wrapped = st.dictionaries(names, values | numbered | maps, max_size=3)
results = values | numbered | maps | tables | wrapped
budgets = st.sampled_from([1, 5, 30, 200, 1000, 4000])
quick = settings(max_examples=100)


def shaped(data, tokens):
    return fit("It ran.", data, UNDECLARED, Source("id"), tokens)


def is_part_of(kept, whole):
    if isinstance(whole, dict):
        return isinstance(kept, dict) and all(is_part_of(kept[name], whole[name]) for name in kept)
    if isinstance(whole, list):
        rest = iter(whole)
        return isinstance(kept, list) and all(any(_is_in(k, w) for w in rest) for k in kept)
    if isinstance(whole, str):
        return isinstance(kept, str) and whole.startswith(kept)
    return dumps(kept) == dumps(whole)


def _is_in(kept, whole):
    has_its_fields = (
        not (isinstance(kept, dict) and isinstance(whole, dict)) or kept.keys() <= whole.keys()
    )
    try:
        return has_its_fields and is_part_of(kept, whole)
    except KeyError:
        return False


@quick
@given(results, st.integers(0, 50))
def test_a_result_that_fits_is_untouched(data, spare):
    result = shaped(data, count_tokens(data) + spare)

    assert (dumps(result.data), result.truncated) == (dumps(data), None)


@quick
@given(results, budgets)
def test_what_is_kept_is_unaltered_within_the_budget_and_any_cut_is_told(data, tokens):
    before = dumps(data)

    result = shaped(data, tokens)

    assert dumps(data) == before
    assert result.data is None or is_part_of(result.data, data)
    assert result.data is None or count_tokens(result.data) <= tokens
    assert (result.truncated is None) == (dumps(result.data) == before)
    if result.truncated and tokens >= 1000:
        assert (
            count_tokens([result.summary, result.truncated]) + count_tokens(result.data) <= tokens
        )


@quick
@given(results, budgets)
def test_each_cut_names_a_place_that_can_be_read_and_its_true_size(data, tokens):
    for cut in trim(data, tokens, UNDECLARED).cuts:
        path, part = find(data, spell(cut.path))

        assert path == cut.path
        assert cut.available == (len(part) if isinstance(part, str | list | dict) else 1)
        assert cut.shown < cut.available or not part


@quick
@given(results, st.sampled_from([None, 7, 50]), st.sampled_from([None, 100, 1000]))
def test_pages_fit_and_add_up_to_the_whole(data, limit, tokens):
    path = main_part(data)
    whole, offset, pieces = at(data, path), 0, []
    if not isinstance(whole, str | list | dict):
        return

    while offset < len(whole):
        page = page_of(data, Window("", offset, limit), UNDECLARED, tokens)
        assert page.main.next_offset > offset
        assert tokens is None or count_tokens(page.data) <= tokens
        piece, stop = at(page.data, path), page.main.next_offset
        expected = (
            dict(list(whole.items())[offset:stop])
            if isinstance(whole, dict)
            else whole[offset:stop]
        )
        is_cut_inside = any(cut.path[: len(path)] == path and cut.path != () for cut in page.others)
        assert dumps(piece) == dumps(expected) or (is_cut_inside and page.main.shown == 1)
        pieces.append(piece)
        offset = stop

    assert sum(map(len, pieces)) == len(whole)
