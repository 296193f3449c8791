import json
import re

import pytest

from tests.connectors.upstream.grpc_server import GrpcServer
from tests.connectors.upstream.mcp_server import HttpWiki
from tests.imports.documents import described
from tests.support.browser import staff_member
from tests.support.pages import Staff
from tests.support.staff import team
from tests.support.waiting import eventually

PAGE = "/admin/import/"
MARKUP = "<img src=x onerror=alert(1)>"


def shop(*names):
    paths = {f"/{name}": {"get": {"operationId": name, "summary": MARKUP}} for name in names}
    return described(paths | {"/odd": {"trace": {}}})


def confirm(page, *tool_ids):
    token = re.search(r'name="preview" value="(\w+)"', page.html)[1]
    return page.staff.post(page.url, {"preview": token, "chosen": list(tool_ids)})


@pytest.fixture
def operator(gateway):
    return Staff(gateway, staff_member("Ops"))


@pytest.fixture
def source(api, backend):
    backend.on("/api.json", shop("orders"))
    return {"connector": api.name, "url": f"{backend.url}/api.json"}


def test_ops_upload_a_description_tick_what_they_want_and_import_again(api, console):
    page = console(staff_member("Ops"))

    def preview(description):
        page.goto(PAGE)
        upload = {"name": "api.json", "mimeType": "", "buffer": json.dumps(description).encode()}
        page.set_input_files("[name=description]", upload)
        page.fill("[name=connector]", api.name)
        page.fill("[name=address]", api.backend.url)
        page.get_by_role("button", name="Preview").click()
        page.get_by_text("Ticked").wait_for()

    def import_ticked():
        page.get_by_role("button", name="Import", exact=True).click()
        return page.locator("p[role=status]").inner_text()

    preview(shop("orders", "users", "stock"))
    assert api.connector is None
    assert all(text in page.inner_text("#import") for text in (MARKUP, "does not send TRACE"))
    page.fill("#import-filter", "users")
    page.uncheck("#import-all")
    assert "2 created" in import_ticked()
    assert list(api.tools) == ["orders", "stock"]

    preview(shop("orders"))
    page.get_by_label(f"{api.name}_stock").check()
    assert "1 deleted" in import_ticked()
    assert list(api.tools) == ["orders"]
    assert api.sent("orders").target == "/orders"


def test_what_is_imported_is_what_was_previewed_by_that_person(gateway, api, operator, source):
    page = operator.post(PAGE, source)
    api.backend.on("/api.json", shop("other"))

    page.staff = Staff(gateway, staff_member("Ops"))
    assert "The preview has expired" in confirm(page, f"{api.name}_orders").text
    page.staff = operator
    confirm(page, f"{api.name}_orders")

    assert list(api.tools) == ["orders"]
    [record] = eventually(lambda: gateway.records(kind="config", tool_id=f"{api.name}_orders"))
    assert record["author"] == operator.user.username


def test_the_page_reads_no_file_of_the_host(api, operator):
    (file := api.folder / "api.json").write_text(json.dumps(shop("orders")))
    referring = json.dumps(described({"/a": {"$ref": file.as_uri() + "#/paths/~1orders"}}))

    for url in (str(file), file.as_uri()):
        assert "Give a URL that" in operator.post(PAGE, {"connector": api.name, "url": url}).text
    upload = operator.http.post(
        PAGE, data={"connector": api.name}, files={"description": referring}
    )
    assert "an upload cannot refer to other documents" in upload.text


def test_the_page_is_for_those_who_may_add_tools_on_that_connector(gateway, api, source):
    assert Staff(gateway, staff_member("Auditor")).get(PAGE).status == 403
    maker = Staff(gateway, staff_member(team("add_tool")))

    assert "You may not add this connector" in maker.post(PAGE, source).text
    api.load(shop("first"))
    assert "You may not make tools on the connector" in maker.post(PAGE, source).text
    assert not api.backend.received


def test_a_connectors_credential_is_not_sent_to_an_address_of_the_authors(api, ops, operator):
    ops.apply(
        credentials={api.name: {"type": "api_token", "token": "not-theirs"}},
        connectors={api.name: {"type": "mcp", "url": "http://127.0.0.1:9/mcp", "auth": api.name}},
    )

    page = operator.post(f"{PAGE}?kind=mcp", {"connector": api.name, "address": api.backend.url})

    assert f"You may not use the credential {api.name}" in page.text
    assert not api.backend.received


@pytest.mark.parametrize(
    ("kind", "make_server", "address", "tool"),
    [("mcp", HttpWiki, "url", "whoami"), ("grpc", GrpcServer, "target", "Orders_Act")],
)
def test_a_live_server_is_imported_through_the_same_page(
    api, operator, kind, make_server, address, tool
):
    server = make_server()
    try:
        source = {"connector": api.name, "address": getattr(server, address)}
        confirm(operator.post(f"{PAGE}?kind={kind}", source), f"{api.name}_{tool}")

        assert list(api.tools) == [tool]
    finally:
        server.stop()


@pytest.mark.parametrize("kind", ["openapi", "mcp", "grpc"])
@pytest.mark.parametrize("text", ["", "http://[", "http://127.0.0.1:99999/ \x7f"])
def test_a_bad_address_gets_a_message(api, operator, kind, text):
    page = operator.post(
        f"{PAGE}?kind={kind}",
        {"connector": api.name, "address": "", "url": text}
        | ({} if kind == "openapi" else {"address": text}),
    )

    assert 'role="alert"' in page.html
    assert api.connector is None
