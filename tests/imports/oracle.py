"""Makes arguments from a description and reads them back from a request, as its server would.

It shares no code with the importer or the encoder, and never looks at the imported tool.
"""

import json
import re
from functools import cache
from urllib.parse import parse_qsl, unquote

from hypothesis import Phase, find, settings
from hypothesis import strategies as st

from tests.support.multipart import parts_of

METHODS = ("get", "put", "post", "delete", "patch", "head", "options")
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
FORMATS = {
    "date": "2031-03-09",
    "date-time": "2031-03-09T09:00:00+08:00",
    "uuid": "a54a57ca-36f8-421b-a6b4-2e8f26858a4c",
    "uri": "https://example.com/a?b=c&d=%20",
    "email": "someone+tag@example.com",
}
AWKWARD = ("a b/c", "é&=?#", "x+y%2F", "订单;1")


class Operation:
    def __init__(self, root, path, method):
        self.root, self.path, self.method = root, path, method
        item = root["paths"][path]
        written = [*item.get("parameters", []), *item[method].get("parameters", [])]
        self.parameters = list(
            {(p["in"], p["name"]): p for p in map(self.follow, written)}.values()
        )
        self.kind, self.schema, self.encoding = self._body(item[method])
        self.parameters = [p for p in self.parameters if p["in"] not in ("body", "formData")]

    def __str__(self):
        return f"{self.method.upper()} {self.path}"

    def follow(self, value):
        while "$ref" in value:
            steps, value = value["$ref"].split("/")[1:], self.root
            for step in steps:
                value = value[step]
        return value

    def arguments(self, random):
        """Every parameter and field is given, and remembered for `check`."""
        self.values = {
            p["name"]: self.example(p.get("schema", p), random, in_header=p["in"] == "header")
            for p in self.parameters
        }
        self.body = self.example(self.schema, random) if self.schema else None
        if self.body is None or (self.body == {} and self.method in ("get", "delete")):
            self.body = None
            return self.values
        spreads = isinstance(self.body, dict) and not self.body.keys() & self.values.keys()
        return self.values | (self.body if spreads else {"body": self.body})

    def check(self, request, prefix):
        assert request.method == self.method.upper()
        pattern = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(prefix + self.path))
        in_path = re.fullmatch(pattern, request.path).groupdict()
        assert {name: unquote(text) for name, text in in_path.items()} == self._given("path")
        for name, text in self._given("header").items():
            assert request.headers.get_all(name) == [text]
        pairs = parse_qsl(request.target.partition("?")[2], keep_blank_values=True)
        in_query = {p["name"]: p for p in self.parameters if p["in"] == "query"}
        _check_fields(pairs, {name: self.values[name] for name in in_query}, in_query)
        self._check_body(request)

    def example(self, schema, random, depth=0, in_header=False):
        schema = self.follow(schema)
        if "allOf" in schema:
            parts = [self.example(part, random, depth) for part in schema["allOf"]]
            return {k: v for part in parts for k, v in part.items()}
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self.example(random.choice(choices), random, depth)
        if "enum" in schema:
            return random.choice(schema["enum"])
        kind = schema.get("type") or ("object" if "properties" in schema else "string")
        if kind == "object":
            return self._object(schema, random, depth)
        if kind == "array":
            return [self.example(schema["items"], random, depth + 1) for _ in range(2)]
        if kind == "boolean":
            return random.random() < 0.5
        if kind in ("integer", "number"):
            return schema.get("maximum", schema.get("minimum", 0) + random.randint(1, 99))
        if "pattern" in schema:
            return _matching(schema["pattern"], schema.get("minLength", 1))
        text = FORMATS.get(schema.get("format")) or random.choice(AWKWARD[: 1 if in_header else 4])
        return text[: schema.get("maxLength")].ljust(schema.get("minLength", 0), "x")

    def _object(self, schema, random, depth):
        properties = schema.get("properties", {})
        if not properties and schema.get("additionalProperties"):
            others = schema["additionalProperties"]
            properties = {"any key": others if isinstance(others, dict) else {}}
        return {
            name: self.example(each, random, depth + 1)
            for name, each in properties.items()
            if not self.follow(each).get("readOnly")
        }

    def _body(self, operation):
        if content := self.follow(operation.get("requestBody", {})).get("content"):
            kind = "application/json" if "application/json" in content else next(iter(content))
            return kind, content[kind]["schema"], content[kind].get("encoding", {})
        if fields := {p["name"]: p for p in self.parameters if p["in"] == "formData"}:
            return FORM, {"properties": fields}, fields
        schemas = [p["schema"] for p in self.parameters if p["in"] == "body"]
        return "application/json", next(iter(schemas), None), {}

    def _given(self, location):
        named = [p["name"] for p in self.parameters if p["in"] == location]
        return {name: _text(self.values[name]) for name in named}

    def _check_body(self, request):
        if self.body is None:
            assert (request.body, request.headers["Content-Type"]) == (b"", None)
            return
        assert request.headers.get_content_type() == self.kind
        if self.kind == FORM:
            pairs = parse_qsl(request.body.decode(), keep_blank_values=True)
            _check_fields(pairs, self.body, self.encoding)
        elif self.kind == MULTIPART:
            pairs = [(name, content.decode()) for name, _, _, content in parts_of(request)]
            _check_fields(pairs, self.body, self.encoding)
        elif self.kind == "application/json":
            assert request.json == self.body
        else:
            assert request.body.decode() == self.body


def operations_in(root):
    paths = root.get("paths", {})
    return [Operation(root, path, key) for path in paths for key in paths[path] if key in METHODS]


def _check_fields(pairs, values, declared):
    unread = list(pairs)
    for name, value in values.items():
        own = [pair for pair in pairs if pair[0] == name or pair[0].startswith(f"{name}[")]
        unread = [pair for pair in unread if pair not in own]
        how, texts = declared.get(name, {}), [text for _, text in own]
        if how.get("style") == "deepObject":
            assert _tree(own).get(name, {}) == _as_tree(value), name
        elif isinstance(value, dict):
            assert list(map(json.loads, texts)) == [value], name
        elif isinstance(value, list):
            assert how.get("explode", True) and how.get("collectionFormat", "multi") == "multi"
            assert texts == list(map(_text, value)), name
        else:
            assert texts == [_text(value)], name
    assert not unread


def _tree(pairs):
    tree = {}
    for name, text in pairs:
        *steps, last = name.replace("]", "").split("[")
        branch = tree
        for step in steps:
            branch = branch.setdefault(step, {})
        assert last not in branch
        branch[last] = text
    return tree


def _as_tree(value):
    """A form cannot say that a list or an object is empty."""
    if not isinstance(value, dict | list):
        return _text(value)
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {str(key): tree for key, held in items if (tree := _as_tree(held)) != {}}


def _text(value):
    return (
        value
        if isinstance(value, str)
        else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    )


@cache
def _matching(pattern, least):
    texts = st.from_regex(
        pattern, fullmatch=True, alphabet=st.characters(min_codepoint=33, max_codepoint=126)
    )
    quickly = settings(phases=[Phase.generate])
    return find(texts, lambda text: len(text) >= least and text.strip("."), settings=quickly)
