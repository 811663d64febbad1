"""The files that notes come from: imports, documents, agents' histories and memory folders."""

import io
import json
import shutil
import sqlite3
import zipfile
from contextlib import closing

from anchorline.cli.transcripts.sending import send
from anchorline.cli.transcripts.sources import transcripts_in
from anchorline.cli.transfer.files import markdown_pages
from anchorline.cli.transfer.mirror import MANIFEST, MemoryFolder
from anchorline.core.compression import compress
from anchorline.core.errors import AnchorlineError
from anchorline.core.skipped import SkipLog
from anchorline.memory.notes.document_text import chunks_of, text_of
from fuzz import samples
from fuzz.mutations import as_json, as_lines, as_saved, damaged, mutated, odd_text, retyped, sometimes_damaged
from language_fixtures import SameProcess


def zipped(dice, files):
    method = dice.choice((zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def import_file(run, name, content):
    """What was stored must then be readable in every way."""
    world = run.world
    run.trying((name, run.input or content))
    before = world.stored()
    with world.refusal_stores_nothing():
        report = world.call("import_notes", upload=world.upload(content), name=name, repo="shop")
    if report["rejected"] and not any(report[count] for count in ("stored", "duplicates", "merged", "conflicts")):
        assert world.stored() == before, "A rejected row changed what is stored."
    with world.home.database.read() as connection:
        query = "SELECT public_id FROM notes WHERE id > ? ORDER BY id DESC LIMIT 2"
        added = connection.execute(query, (max((row[0] for row in before[0]), default=0),)).fetchall()
    try:
        for (note,) in added:
            world.call("note_show", id=note, repo="shop")
            world.call("note_history", id=note)
    except AnchorlineError as error:
        raise AssertionError(f"An imported note cannot be shown: {error}") from error


def _after_imports(world):
    world.call("export_notes")
    world.call("recall", repo="shop", query="How is the total rounded?")
    world.repo.commit({"till.py": "def total():\n    return 3\n"})
    world.call("index", repo="shop")
    world.call("note_list", repo="shop", stale=True)


def imports(run):
    """Our rows, and the exports of ChatGPT, Claude and mem0."""
    dice = run.dice

    def case():
        rows = json.loads(json.dumps(dice.choice(samples.IMPORTS)).replace("NUMBER", str(run.number)))
        rows = run.trying(mutated(dice, rows))
        forms = (as_json(rows), as_json({"results": rows}, indent=1), as_lines(rows if isinstance(rows, list) else []))
        content = dice.choice(forms)
        content = zipped(dice, {"conversations.json": content}) if dice.random() < 0.2 else content
        import_file(run, "notes.json", sometimes_damaged(dice, content))

    yield case
    _after_imports(run.world)


def exports(run):
    """Whole notes with their versions and anchors, as JSON Lines and as Markdown."""
    world, dice = run.world, run.dice
    (record,) = (one for one in world.call("export_notes") if one["id"] == world.note)
    # With an address, an unknown repository would be added. A commit finds this one.
    record["repository"] = {"name": "shop", "witness": world.head}

    def case():
        own = record if dice.random() < 0.2 else record | {"id": f"{run.number:010}", "key": str(run.number)}
        changed = mutated(dice, own, alike=0.9)
        changed = changed if isinstance(changed, dict) else {}
        run.trying({name: one for name, one in changed.items() if own.get(name) != one})
        if dice.random() < 0.8:
            return import_file(run, "notes.jsonl", as_lines([changed]))
        ((_, page),) = markdown_pages([json.dumps(own).encode()])
        matter = b"".join(
            b"%b: %b\n" % (name.encode(), as_json(one)) for name, one in changed.items() if name != "text"
        )
        return import_file(run, "note.md", b"---\n" + matter + page[page.rindex(b"---\n") :])

    yield case
    _after_imports(world)


def markdown(run):
    dice = run.dice

    def case():
        page = as_saved(run.trying(retyped(dice, samples.MARKDOWN, samples.YAML)))
        if dice.random() < 0.6:
            return import_file(run, f"{run.number}.md", page)
        archive = zipped(dice, {f"{run.number}é.md": page})
        return import_file(run, "notes.zip", run.trying(damaged(dice, archive)))

    yield case
    _after_imports(run.world)


def documents(run):
    dice = run.dice

    def case():
        name, text = dice.choice((("a.html", samples.HTML), ("a.pdf", samples.PDF), ("a.txt", samples.MARKDOWN)))
        content = run.trying(sometimes_damaged(dice, as_saved(retyped(dice, text))))
        for chunk in chunks_of(text_of(SameProcess(), name, content, SkipLog())):
            chunk.encode()

    yield case


def transcripts(run):
    """A record that makes no sense must not cost the good one after it."""
    world, dice = run.world, run.dice

    def case():
        file, agent = run.folder / f"{run.number}.jsonl", dice.choice([*samples.HISTORIES, "hermes"])
        records = json.loads(
            json.dumps(samples.HISTORIES.get(agent, samples.HERMES)).replace("NUMBER", str(run.number))
        )
        changed = run.trying(mutated(dice, records[1:-1]))
        records = [records[0], *(changed if isinstance(changed, list) else [changed]), records[-1]]
        if agent == "hermes":
            _write_hermes(file, records)
        elif dice.random() < 0.1:
            (file := file.with_suffix(".zst")).write_bytes(compress(as_lines(records)))
        else:
            file.write_bytes(as_lines(records))
        if is_damaged := dice.random() < 0.2:
            file.write_bytes(damaged(dice, file.read_bytes()))
        try:
            added = sum(send(world.client, one, True, SkipLog())["added"] for one in transcripts_in(file))
            assert added or is_damaged
        except AnchorlineError as error:
            assert is_damaged, f"One record stopped the whole history: {error}"
            raise

    yield case


def _write_hermes(file, rows):
    def cell(value):
        return (
            value if isinstance(value, float | None) else as_saved(value) if isinstance(value, str) else as_json(value)
        )

    columns = ("session_id", "role", "content", "tool_calls", "tool_call_id", "timestamp")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("PRAGMA synchronous = OFF").execute("PRAGMA page_size = 512")
        database.execute("CREATE TABLE sessions (id, cwd)")
        database.execute(f"CREATE TABLE messages (id INTEGER PRIMARY KEY, {', '.join(columns)})")
        cells = [[cell(row.get(name)) for name in columns] for row in rows if isinstance(row, dict)]
        database.executemany(f"INSERT INTO messages VALUES (NULL{', CAST(? AS TEXT)' * len(columns)})", cells)


def memory_folders(run):
    world, dice, root = run.world, run.dice, run.folder / "memory"

    def tree():
        return world.call("file_list", namespace="folder", content=True)

    world.call("file_write", namespace="folder", path="till.md", content="Tills are counted at night.")

    def case():
        shutil.rmtree(root, ignore_errors=True)
        MemoryFolder(root, None).pull(tree())
        name = as_saved(odd_text(dice, "till")[:50].replace("\0", "")).decode(errors="surrogateescape")
        (root / f"{name}.md").write_bytes(page := sometimes_damaged(dice, as_saved(retyped(dice, samples.MARKDOWN))))
        manifest = json.loads((root / MANIFEST).read_bytes())
        if dice.random() < 0.3:
            manifest = mutated(dice, manifest)
        elif dice.random() < 0.3:
            manifest["files"][f"{odd_text(dice)}.md"] = "0" * 64
        (root / MANIFEST).write_bytes(as_json(manifest))
        run.trying((name, page, manifest))
        MemoryFolder(root, None).push(world.client.call)
        MemoryFolder(root, None).pull(tree())
        for file in tree()["files"]:
            if file["path"] not in ("till.md", "memory.md"):
                world.call("file_delete", namespace="folder", path=file["path"], hash=file["hash"])

    yield case
