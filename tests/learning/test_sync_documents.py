"""Documents and imported files that were added or changed on two servers at once."""

import io
import zipfile
from contextlib import ExitStack, closing

import pytest
from sync_harness import InProcess


@pytest.fixture
def sides(tmp_path, shared_pool):
    with ExitStack() as running:
        yield [running.enter_context(closing(InProcess(tmp_path / name, shared_pool))) for name in "ab"]


def add(side, *parts, location="shop/guide.md"):
    text = "".join(f"# {part}\n\nAbout it.\n\n" for part in parts)
    side.call("document_add", upload=side.upload(text.encode()), name="guide.md", namespace="team", location=location)


def synced(sides):
    """Gives each document's headings in order, which must be the same on both sides."""
    sides[0].sync(sides[1])
    query = (
        "SELECT session, text FROM notes WHERE coalesce(retired_at, superseded_at) IS NULL ORDER BY 1, position, text"
    )
    found = [{}, {}]
    for side, documents in zip(sides, found, strict=True):
        with side.home.database.read() as connection:
            for name, text in connection.execute(query):
                documents.setdefault(name, []).append(text.split()[0])
    assert found[0] == found[1]
    return found[0]


def test_the_same_file_added_twice_is_one_document_and_a_new_order_travels(sides):
    for side in sides:
        add(side, "One", "Two")
    assert synced(sides) == {"guide.md": ["One", "Two"]}
    add(sides[1], "New", "Two", "One")
    assert synced(sides) == {"guide.md": ["New", "Two", "One"]}


def test_a_part_that_both_changed_is_a_conflict(sides):
    add(sides[0], "One", "Two")
    synced(sides)
    for side, part in zip(sides, ("Left", "Right"), strict=True):
        add(side, "One", part)
    assert synced(sides) == {"guide.md": ["One", "Left", "Right"]}
    assert [side.call("note_list", kind="document", conflicts=True)["total"] for side in sides] == [2, 2]


def test_namesakes_from_two_servers_stay_two_documents(sides):
    for side, part in zip(sides, ("Api", "Web"), strict=True):
        add(side, part, location=f"shop/{part}/guide.md")
    assert sorted(synced(sides).values()) == [["Api"], ["Web"]]
    for side, part in zip(sides, ("Web", "Api"), strict=True):
        add(side, part, "More", location=f"shop/{part}/guide.md")
    assert sorted(synced(sides).values()) == [["Api", "More"], ["Web", "More"]]


def test_namesakes_imported_on_two_servers_stay_two_notes(sides):
    for side, part in zip(sides, ("api", "web"), strict=True):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("README.md", f"About the {part}.")
        side.call("import_notes", upload=side.upload(packed.getvalue()), name="docs", folder=part, namespace="team")
    sides[0].sync(sides[1])
    assert sides[0].held() == sides[1].held()
    assert sorted(sides[0].held().values()) == [("About the api.", []), ("About the web.", [])]
