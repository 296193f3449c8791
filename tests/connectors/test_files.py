import os

import pytest

from reach_core.specs import Invalid
from tests.support.environment import FILE_ROOT
from tests.support.ops import unique

DENIED = (403, "permission_denied")


@pytest.fixture(scope="module")
def root():
    """A folder, with a neighbour whose name begins the same, and links that lead to it."""
    folder = FILE_ROOT / unique()
    outside = folder.with_name(f"{folder.name}-outside")
    for made in (folder / "reports", outside):
        made.mkdir(parents=True)
    (outside / "private.txt").write_text("private")
    (folder / "reports/五月.csv").write_bytes("\ufeffa,b\r\n1,二\r\n3,4\r\n".encode())
    (folder / "reports/order.json").write_text('{"status": "open", "phone": "555"}')
    (folder / "reports/out.txt").symlink_to(outside / "private.txt")
    (folder / "reports/dangling").symlink_to(outside / "new.txt")
    (folder / "door").symlink_to(outside)
    (folder / "latest").symlink_to("reports")
    return folder


@pytest.fixture(scope="module")
def files(ops, root):
    def make(operation, rule=None, **settings):
        tool = ops.tool({"type": "files", "root": str(root), "operation": operation, **settings})
        agent = ops.agent({"resource": tool, "action": "*", **(rule or {})})
        return lambda **arguments: agent.call(tool, arguments)

    return make


def test_a_folder_is_listed_in_pages_without_the_links_that_lead_out(files):
    whole, paged = files("list")(path="reports"), files("list", max_entries=1)

    assert [(entry["path"], entry["type"], entry["size"]) for entry in whole["data"]] == [
        ("reports/order.json", "file", 34),
        ("reports/五月.csv", "file", 20),
    ]
    assert paged(path="reports")["truncated"]["more"]
    assert paged(path="reports", after="order.json")["data"] == whole["data"][1:]
    assert paged(path="latest", pattern="*.CSV")["data"] == whole["data"][1:]


def test_a_file_is_read_as_text_as_lines_or_as_data_that_can_be_filtered(files):
    read, filtered = files("read"), files("read", {"field_filter": ["status"]})

    assert read(path="latest/../reports/五月.csv")["data"] == "a,b\r\n1,二\r\n3,4\r\n"
    line = read(path="reports/五月.csv", first_line=2, lines=1)
    assert (line["data"], line["truncated"]["more"]) == ("1,二\r\n", True)
    assert filtered(path="reports/order.json")["data"] == {"status": "open"}
    assert filtered(path="reports/order.json", first_line=1)["data"] is None


def test_a_write_makes_its_folders_and_replaces_a_file_only_if_the_tool_says_so(files, root):
    write, path = files("write"), "new/deep/image.png"

    assert write(path=path, content="AP8=", encoding="base64")["data"] == {"path": path, "size": 2}
    assert write(path=path, content="other").outcome == (424, "backend_rejected")
    assert files("read")(path=path)["data"]["attachment"]["content_type"] == "image/png"
    (root / path).chmod(0o640)
    assert files("write", overwrite=True)(path=path, content="文\r\n").http_status == 200
    assert (root / path).read_bytes() == "文\r\n".encode()
    assert (root / path).stat().st_mode & 0o777 == 0o640
    assert [file.name for file in (root / "new/deep").iterdir()] == ["image.png"]


def test_no_path_leads_out_of_the_root(files, root):
    outside = root.with_name(f"{root.name}-outside")
    read, write, listing = files("read"), files("write", overwrite=True), files("list")
    paths = [
        *(f"../{outside.name}/private.txt", str(outside / "private.txt")),
        *("reports/out.txt", "reports/dangling", "door/private.txt", "door/made/new.txt"),
    ]

    for path in paths:
        assert (read(path=path).outcome, write(path=path, content="x").outcome) == (DENIED, DENIED)
    assert [listing(path=path).outcome for path in ("door", "..")] == [DENIED, DENIED]
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"private.txt": "private"}


def test_what_cannot_be_read_is_told_without_the_hosts_paths(files, root):
    os.mkfifo(root / "pipe")
    (root / "loop").symlink_to("loop")
    read = files("read", max_reply_bytes=10)
    expected = {
        "missing": "No such file",
        "reports": "not a plain file",
        "pipe": "not a plain file",
        "loop": "symbolic links",
        "reports/order.json": "over the limit of 10 bytes",
        "a\0b": "without a NUL",
        "x" * 300: "too long",
        "": "must name a file",
    }

    for path, said in expected.items():
        reply = read(path=path)
        assert said in reply["error"]["message"]
        assert str(root) not in reply.response.text


@pytest.mark.parametrize(
    ("settings", "action", "said"),
    [
        ({"root": str(FILE_ROOT.parent)}, None, "not inside REACH_FILE_ROOTS"),
        ({"root": "files"}, None, "absolute path"),
        ({"root": str(FILE_ROOT), "operation": "write"}, "read", "cannot be a read"),
    ],
)
def test_a_wrong_tool_is_refused_when_it_is_saved(ops, settings, action, said):
    with pytest.raises(Invalid, match=said):
        ops.tool({"type": "files", "operation": "read", **settings}, action=action)
