import json

import pytest
from django.core.management import CommandError

from tests.imports.documents import STRING, body, described, one, record, swagger
from tests.support.backend import Answer


def with_server(url, **more):
    return one("get") | {"servers": [{"url": url, **more}]}


@pytest.mark.parametrize(
    ("description", "given", "target"),
    [
        (with_server("/v1/"), "/", "/v1/things"),
        (with_server("v1"), "", "/v1/things"),
        (with_server("/v1"), "/v1/", "/v1/things"),
        (with_server(""), "/api/", "/api/things"),
        (with_server("https://api.example.com/v1"), "", "/things"),
        (swagger("get") | {"basePath": "/v2/"}, "", "/v2/things"),
    ],
)
def test_a_server_and_a_path_are_joined_with_one_slash(api, description, given, target):
    api.load(description, base_url=api.backend.url + given)

    assert api.sent("op").target == target


@pytest.mark.parametrize(
    "description",
    [one(), with_server(""), with_server("/v1"), with_server("https://{tenant}/"), swagger()],
)
def test_without_a_full_server_url_the_import_asks_for_one(api, description):
    with pytest.raises(CommandError, match="--base-url"):
        api.load(description, base_url=None)

    assert (api.connector, api.tools) == (None, {})


@pytest.mark.parametrize(
    ("description", "base_url"),
    [
        (
            with_server("https://{env}.example.com", variables={"env": {"default": "eu"}}),
            "https://eu.example.com",
        ),
        (with_server("//api.example.com/v1"), "https://api.example.com/v1"),
        (
            swagger() | {"host": "example.com", "basePath": "/v2", "schemes": ["http", "https"]},
            "https://example.com/v2",
        ),
    ],
)
def test_the_connector_takes_the_described_server(api, description, base_url):
    assert base_url in api.load(description, base_url=None)

    assert api.connector == {"type": "http", "base_url": base_url}


def test_a_fetched_description_gives_relative_servers_and_references_their_meaning(api, backend):
    description = one(requestBody=body({"$ref": "parts.json#/Thing"})) | {
        "servers": [{"url": "/v1"}]
    }
    backend.on("/docs/api.json", description)
    backend.on("/docs/parts.json", {"Thing": record(name={"$ref": "#/Name"}), "Name": STRING})

    api.load(f"{backend.url}/docs/api.json", base_url=None)

    assert api.sent("op", {"name": "a"}).target == "/v1/things"
    assert api.refuses("op", {"name": 1})


def test_a_fetched_description_whose_server_is_no_url_asks_for_one(api, backend):
    backend.on("/api.json", with_server("//["))

    with pytest.raises(CommandError, match="--base-url"):
        api.load(f"{backend.url}/api.json", base_url=None)


def test_a_file_may_refer_to_its_neighbours_and_to_nothing_else(api, backend, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere") / "thing.json"
    for file in (elsewhere, api.folder / "thing.json"):
        file.write_text(json.dumps(record(name=STRING)))
    references = {"near": "./thing.json", "far": str(elsewhere), "web": f"{backend.url}/thing.json"}
    paths = {
        f"/{name}": {"post": {"operationId": name, "requestBody": body({"$ref": reference})}}
        for name, reference in references.items()
    }

    printed = api.load(described(paths))

    assert list(api.tools) == ["near"]
    assert "skipped POST /far" in printed and "outside the description's folder" in printed
    assert "skipped POST /web" in printed and not backend.received


def test_an_operation_with_its_own_server_follows_the_base_url_that_ops_gave(api):
    description = one(servers=[{"url": "https://files.example.com/upload"}])
    api.load(
        description | {"servers": [{"url": "https://api.example.com/v1"}]},
        base_url=f"{api.backend.url}/v1",
    )

    assert api.sent("op").target == "/upload/things"


def test_importing_again_cannot_move_the_credential_to_a_new_host(api):
    def hosted(root, **own):
        paths = {
            f"/{n}": {"get": {"operationId": n, "servers": [{"url": url}]}}
            for n, url in own.items()
        }
        return described(paths, servers=[{"url": root}])

    home, files = "https://api.example.com", "https://files.example.com"
    api.load(hosted(home, a=files), base_url=None)

    printed = api.load(hosted(home, a=files, b=files, c="https://new.example.com"), base_url=None)
    api.load(hosted("https://moved.example.com", d="https://moved.example.com"), base_url=None)

    assert {name: tool["transport"].get("base_url") for name, tool in api.tools.items()} == {
        "a": files,
        "b": files,
        "d": None,
    }
    assert "skipped GET /c: Its server, https://new.example.com, is new" in printed
    assert api.connector["base_url"] == home


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        (Answer(status=404), "cannot be read: the server answered 404"),
        (Answer(b"<html>Swagger UI</html>"), "not an OpenAPI description"),
        (Answer(b"openapi: 3.0.0\npaths: [\n"), "not JSON or YAML: line 3"),
        (Answer({"openapi": "4.0.0"}), "Version 4.0.0 is not supported"),
    ],
)
def test_a_source_that_is_no_description_is_refused_with_the_cause(api, backend, answer, told):
    backend.on("/api.json", answer)

    with pytest.raises(CommandError, match=told):
        api.load(f"{backend.url}/api.json")


def test_a_description_with_a_bom_crlf_and_a_repeated_key_imports(api):
    text = "\ufeffswagger: 2.0\npaths:\n  /a:\n    GET: {operationId: old, operationId: op}\n"

    api.load(text.replace("\n", "\r\n"))

    assert list(api.tools) == ["op"]
