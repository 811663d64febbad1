"""memory.md: a short page that says what a namespace holds, and where."""

from __future__ import annotations

from ...memory.anchors import anchor_store
from ...memory.notes import files, rules
from ...memory.transcripts import gist
from ..context import RequestContext
from ..quoting import BYTES_PER_TOKEN, defused, quoted, size_of

INDEX_TOKENS = 800
_TITLE_CHARS = 80
_SHORTEST_LINE = 60


def memory_index(context: RequestContext, namespace: str, tokens: int = INDEX_TOKENS) -> str:
    """Pinned notes come first, then the newest of each folder in turn. Empty if the namespace holds no file."""
    database, room = context.database, tokens * BYTES_PER_TOKEN
    if not (counts := files.counts(database, namespace)):
        return ""
    held = ", ".join(f"{number:,} in {files.FOLDERS[kind]}" for kind, number in counts.items())
    lines = [f"# Memory of {namespace}", "", f"Notes: {held}. `get ID` opens one, and `recall` searches all.", ""]
    room -= size_of("\n".join(lines))
    foremost = files.foremost(database, namespace, list(counts), room // _SHORTEST_LINE)
    anchors = anchor_store.anchors_of(database, [file.note.id for file in foremost])
    for path, note in (file for file in foremost if not rules.awaits_vote(database, file.note)):
        title = quoted(gist(note.text.partition("\n")[0].lstrip("# "), _TITLE_CHARS))
        caveat = " (on code that may have changed)" if anchors[note.id] else ""
        line = f"- [{note.public_id}]({defused(path)}) by {quoted(note.author)}: {title}{caveat}"
        if (room := room - size_of(line) - 1) < 0:
            break
        lines.append(line)
    return "\n".join(lines).rstrip()
