import weakref
from pathlib import Path

import pytest

from benchmarks.search import read_lines, recalls, tool_from
from registry.search import catalogues
from registry.search.catalogues import catalogue_of
from registry.search.embeddings import Model
from registry.search.entries import entry_for
from registry.search.ranking import Ranker
from tests.support.environment import SHARED

MODEL = "Xenova/all-MiniLM-L6-v2"
CARRIER = {"properties": {"carrier": {"enum": ["DHL", "FedEx"]}, "tenant": {}}}
DESCRIBED = [
    {"name": "createGitHubIssue", "description": "Open an issue in a repository."},
    {"name": "crm.contact.query", "description": "Look up a customer's phone number."},
    {"name": "kucun", "description": "查询商品在各仓库的库存数量。"},
    {"name": "order_query", "description": "Look up one order's status by its number."},
    {"name": "query_order", "description": "Look up one order's status by its number."},
    {"name": "refund_order", "description": "Give money back for an order.", "tags": ["billing"]},
    {
        "name": "ship",
        "description": "Hand over a box.",
        "input_schema": CARRIER,
        "inject": {"tenant": "1"},
    },
    {"name": "weather_now", "description": "Current temperature and rain for a city."},
]
TOOLS = tuple(map(tool_from, DESCRIBED))


def found(query, history=None, limit=5):
    return [tool.tool_id for tool in catalogue_of(TOOLS).search(query, limit, history or {})]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("refunding orders", "refund_order"),
        ("github", "createGitHubIssue"),
        ("ＣＲＭ", "crm.contact.query"),
        ("billing", "refund_order"),
        ("by fedex", "ship"),
        ("find a client's telephone", "crm.contact.query"),
        ("这个商品还有多少库存", "kucun"),
        ("帮我给订单退款", "refund_order"),
        ("check inventory", "kucun"),
        ("query_order", "query_order"),
        ("ather_n", "weather_now"),
    ],
)
def test_a_tool_is_found_by_its_words_in_either_language(query, first):
    assert found(query)[0] == first


def test_each_task_of_a_query_gets_its_tool():
    query = "Look up the status of the order with order number 7. Then get the weather."

    assert "weather_now" in found(query, limit=3)


def test_history_decides_between_equals_and_does_not_beat_a_better_match():
    history = {"query_order": 900, "gone": 5}

    assert found("order status")[0] == "order_query"
    assert found("order status", history)[0] == "query_order"
    assert found("refund an order", history)[0] == "refund_order"


@pytest.mark.parametrize(
    "query",
    ["xylophone", "the of", "？!", "\ud800\0", "龘龘的", "tenant", "z" * 10**6],
    ids=range(7),
)
def test_when_nothing_matches_the_most_used_tools_are_given(query):
    assert found(query, {"ship": 2, "weather_now": 9})[:2] == ["weather_now", "ship"]


def test_tools_without_any_term_can_be_searched():
    tools = (tool_from({"name": "a"}),)

    assert catalogue_of(tools).search("order", 5, {}) == list(tools)


def test_a_change_reuses_the_work_on_other_tools_and_old_indexes_go(monkeypatch):
    monkeypatch.setattr(catalogues, "MOST_TOOLS_KEPT", 10)
    before = catalogue_of(TOOLS)
    entries = before.ranker().entries

    after = catalogue_of((*TOOLS, tool_from({"name": "new"}))).ranker().entries

    assert list(map(id, after[:-1])) == list(map(id, entries))
    assert catalogue_of(TOOLS) is not before


def test_an_index_from_before_a_change_is_freed_and_its_tools_can_still_be_searched():
    before = weakref.ref(catalogue_of(TOOLS, "old").ranker())

    catalogue_of(tuple(map(tool_from, DESCRIBED)), "new").ranker()

    assert before() is None
    assert found("refunding orders")[0] == "refund_order"


@pytest.mark.skipif(not (SHARED / "search").is_dir(), reason="The labelled sets are absent.")
def test_mean_recall_on_the_labelled_sets_reaches_82():
    sets = [path.parent for path in (SHARED / "search").glob("*/tools.jsonl")]

    each = [
        recalls(read_lines(s / "tools.jsonl"), read_lines(s / "queries.jsonl"))[0] for s in sets
    ]

    assert sum(each) / len(each) >= 82


def ranked(model, query, uses):
    ranker = Ranker([entry_for(tool.row.document(), with_gist=True) for tool in TOOLS], model)
    ranker.meanings.prepare(wait=None)
    return [TOOLS[position].tool_id for position in ranker.rank(query, uses).matches]


@pytest.fixture(scope="module")
def model_folder():
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.hf_hub_download(MODEL, "onnx/model_quantized.onnx")
        return str(Path(hub.hf_hub_download(MODEL, "tokenizer.json")).parent)
    except OSError as error:
        pytest.skip(f"The embedding model cannot be fetched: {error}")


def test_a_model_from_the_hub_or_a_folder_finds_a_tool_by_meaning(model_folder):
    query = "is it cold or sunny outside"
    assert found(query, {"ship": 1})[0] == "ship"

    for model in (Model(MODEL), Model(model_folder)):
        assert ranked(model, query, {})[0] == "weather_now"
        assert ranked(model, "还有多少库存", {})[0] == "kucun"
        assert ranked(model, "zzzqqq xyzzy", {}) == []


def test_a_model_that_cannot_load_is_logged_and_search_goes_on(tmp_path, caplog):
    assert ranked(Model(str(tmp_path)), "refund", {}) == ["refund_order"]
    assert "REACH_SEARCH_MODEL failed" in caplog.text
