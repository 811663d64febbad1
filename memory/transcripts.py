"""Conversations with coding agents. Each turn is a note of the kind `episode`, whose session is the conversation."""

from __future__ import annotations

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from ..client.prompts import split_prompt
from ..core import limits
from ..core.errors import Ambiguous, Conflict, InvalidInput, NotFound
from .access.accounts import person_of
from .access.caller import PERSONAL
from .db.database import Database
from .masking import masking
from .notes import notes, writing
from .notes.notes import Actor, Kind, Note, Origin
from .notes.times import iso_time, parse_time
from .notes.writing import Draft

TAG = "transcript"
"""The first tag of every turn and summary. A turn's second is its role."""
FAILED = "failed"
OUTPUT_MARK = "\n→ "
"""The separator between the call and its output in a tool's turn."""

_TOOL_CHARS = 300
_OUTPUT_CHARS = 700
_REQUESTS_SUMMARISED = 8
_REQUEST_CHARS = 200
_OUTCOME_CHARS = 600
_FILES_SUMMARISED = 15
_EDIT = re.compile(r"(?i)(?:edit|multiedit|write|write_file|patch|apply_patch|notebookedit): (.+)")


class Turn(Struct, forbid_unknown_fields=True):
    """The one form that every agent's history is read into."""

    id: Annotated[str, Meta(description="The same whenever the record is met again.", max_length=limits.KEY_CHARS)]
    conversation: Annotated[str, Meta(min_length=1, max_length=limits.NAME_CHARS)]
    role: Annotated[
        Literal["user", "assistant", "tool", "parent", "system"],
        Meta(description="`parent` briefs a subagent. `system` is a program that writes where the user does."),
    ]
    text: Annotated[str, Meta(description="For a tool, its name and input.", max_length=limits.NOTE_CHARS)]
    output: Annotated[str, Meta(max_length=limits.NOTE_CHARS)] = ""
    failed: bool = False
    at: Annotated[str, Meta(description="ISO 8601, or seconds since 1970.", max_length=limits.NAME_CHARS)] = ""
    folder: Annotated[str, Meta(max_length=limits.KEY_CHARS)] = ""
    verbatim: Annotated[bool, Meta(description="A user typed all of it, even what looks like a program's.")] = False
    former_id: Annotated[
        str, Meta(description="The turn is skipped if one with this id came before.", max_length=limits.KEY_CHARS)
    ] = ""
    former_text: Annotated[
        str, Meta(description="Corrects the user's turn that has this text and time.", max_length=limits.NOTE_CHARS)
    ] = ""
    late: Annotated[bool, Meta(description="It was missed before, and is put in its place by its time.")] = False


class Conversation(Struct, frozen=True):
    name: str
    namespace: str


def private_namespace(database: Database) -> str:
    """Return where the caller's conversations go, with all that is derived from them."""
    return f"{PERSONAL}{person_of(database)}/transcripts"


def cursor(database: Database, namespace: str, source: str) -> str:
    """Return how far a source of turns has been read."""
    database.caller.require_write(namespace)
    query = "SELECT cursor FROM transcript_cursors JOIN namespaces ON id = namespace WHERE name = ? AND source = ?"
    return database.value(query, namespace, source) or ""


def save_cursor(database: Database, namespace: str, source: str, reached: str) -> None:
    with database.write() as connection:
        row = (notes.ensure_namespace(database, namespace), source, reached)
        connection.execute("REPLACE INTO transcript_cursors VALUES (?, ?, ?)", row)


def append(database: Database, namespace: str, agent: str, turns: Iterable[Turn], person: Actor) -> int:
    """Save the turns that were not seen before, and return how many there were."""
    added, late = 0, defaultdict[Conversation, set[int]](set)
    with database.write():
        notes.require_changeable(database, namespace)
        for whole in turns:
            conversation = Conversation(f"{agent}:{whole.conversation}", namespace)
            if whole.former_text and _mark_if_new(database, namespace, f"corrected {agent} {whole.id}"):
                _correct(database, conversation, whole, agent)
            was_stored = whole.former_id and _is_marked(database, namespace, f"{agent} {whole.former_id}")
            if not _mark_if_new(database, namespace, f"{agent} {whole.id}") or was_stored:
                continue
            # A conversation that was erased must not come back in part.
            if whole.late and not turn_ids(database, conversation):
                continue
            for turn in _attributed(whole):
                actor = Actor(person.author if turn.role == "user" else agent, agent, turn.folder)
                if note := _save(database, conversation, turn, actor):
                    added += 1
                    if turn.late:
                        late[conversation].add(note.id)
        for conversation, ids in late.items():
            _put_in_place(database, conversation, ids, Actor(agent))
    return added


def share(database: Database, conversation: Conversation, target: str, actor: Actor, through: str = "") -> int:
    """Copy the turns that the target lacks, up to the one with the id `through`, and return their number."""
    copied = 0
    with database.write():
        notes.require_changeable(database, notes.checked_namespace(target))
        turns = turns_of(database, conversation)
        while through and turns and turns[-1].public_id != through:
            turns.pop()
        if through and not turns:
            raise Conflict(f"The conversation no longer has the turn {through}.", "Read it again.")
        for turn in turns if target != conversation.namespace else ():
            if _mark_if_new(database, target, turn.public_id):
                fields = {name: getattr(turn, name) for name in ("text", "kind", "session", "tags", "origin")}
                author = turn.author if role_of(turn) != "user" else actor.author
                draft = Draft(namespace=target, at=turn.created_at, is_excerpt=True, **fields)
                copied += writing.save(database, draft, Actor(author, actor.client)).note is not None
        summarise(database, Conversation(conversation.name, target))
    return copied


def summarise(database: Database, conversation: Conversation) -> None:
    """Write or update the summary: what was asked, which files were edited and how it ended, in the speakers' words."""
    turns = turns_of(database, conversation)
    asked = [turn.text for turn in turns if role_of(turn) == "user"]
    if not asked:
        return
    if len(asked) > _REQUESTS_SUMMARISED:
        asked = [asked[0], *sorted(asked[1:], key=len, reverse=True)[: _REQUESTS_SUMMARISED - 1]]
    calls = (_EDIT.match(turn.text) for turn in turns if role_of(turn) == "tool" and FAILED not in turn.tags)
    edited = [path for path, _ in Counter(call[1] for call in calls if call).most_common(_FILES_SUMMARISED)]
    answers = [turn.text for turn in turns if role_of(turn) == "assistant"]
    lines = [f"Conversation {conversation.name} of {iso_time(turns[0].created_at)[:10]}."]
    lines += [f"Asked: {gist(text, _REQUEST_CHARS)}" for text in asked]
    lines += [f"Edited: {', '.join(edited)}"] if edited else []
    lines += [f"Last answer: {gist(answers[-1], _OUTCOME_CHARS)}"] if answers else []
    text, key, actor = "\n".join(lines), conversation.name, Actor(agent_of(conversation.name))
    with database.write():
        if known := notes.with_key(database, conversation.namespace, key):
            if known[-1].holds:
                writing.edit(database, known[-1].id, actor, text=text, is_excerpt=True)
        elif _mark_if_new(database, conversation.namespace, f"summary {key}"):
            about = {"kind": Kind.DOCUMENT, "key": key, "tags": (TAG, "summary"), "origin": Origin.DERIVED}
            writing.save(database, Draft(text=text, namespace=conversation.namespace, is_excerpt=True, **about), actor)


def summaries(database: Database, conversation: Conversation) -> list[int]:
    """Return the row ids of the conversation's summary, and of earlier ones that `sync` has superseded."""
    query = f"SELECT id FROM notes WHERE key = ? AND {notes.IN_NAMESPACE}"
    return database.column(query, conversation.name, conversation.namespace)


def quotation(turn: Note, text: str) -> str:
    """Return what a summary would quote of the turn, if this were its text."""
    if role_of(turn) == "tool":
        return call[1] if (call := _EDIT.match(text)) else ""
    return gist(text, _REQUEST_CHARS if role_of(turn) == "user" else _OUTCOME_CHARS)


def with_quotations(replacements: Mapping[str, str], summary: str) -> str:
    """Return the summary with some of its quotations replaced."""
    lines = []
    for line in summary.split("\n"):
        label, colon, quoted = line.partition(": ")
        if label == "Edited":
            quoted = f", {quoted}, "
            for old, new in replacements.items():
                quoted = quoted.replace(f", {old}, ", f", {new}, ")
            quoted = quoted[2:-2]
        lines.append(label + colon + replacements.get(quoted, quoted))
    return "\n".join(lines)


def shared_copies(database: Database, turn: Note) -> list[Note]:
    """Return what `share` made of the turn, in any namespace."""
    if turn.kind != Kind.EPISODE:
        return []
    query = """
        SELECT notes.id FROM namespaces CROSS JOIN indexed_turns AS shared ON shared.namespace = namespaces.id
        CROSS JOIN notes ON notes.namespace = namespaces.id
        WHERE digest = ? AND session = ? AND abs(notes.created_at - ?) < 1e-5 AND EXISTS (
            SELECT 1 FROM note_versions AS copy JOIN note_versions AS own USING (text)
            WHERE copy.note = notes.id AND own.note = ?
        )"""
    return notes.from_query(database, query, _digest(turn.public_id), turn.session, turn.created_at, turn.id)


def named(database: Database, name: str, namespace: str = "") -> Conversation:
    """Return the named conversation. Of a shared one, the caller's own copy is meant unless `namespace` is given."""
    query = (
        "SELECT name FROM namespaces WHERE ?2 IN ('', name)"
        f" AND EXISTS (SELECT 1 FROM notes WHERE namespace = namespaces.id AND session = ?1 AND {_turns(database)})"
    )
    found = database.column(query, name, namespace)
    if not found:
        raise NotFound(f"There is no conversation {name!r}.", "`anchorline transcript list` shows their names.")
    if (own := private_namespace(database)) not in found and found[1:]:
        raise Ambiguous(f"Several namespaces hold the conversation {name!r}.", "Choose one of them.", found)
    return Conversation(name, own if own in found else found[0])


def conversation_of(note: Note) -> Conversation | None:
    """Return the conversation that a turn or a summary belongs to."""
    name = note.session if note.kind == Kind.EPISODE else note.key if TAG in note.tags else None
    return Conversation(name, note.namespace) if name else None


def turn_ids(database: Database, conversation: Conversation) -> list[int]:
    query = f"SELECT id FROM notes WHERE session = ? AND {notes.IN_NAMESPACE} AND {_turns(database)} ORDER BY position"
    return database.column(query, conversation.name, conversation.namespace)


def turns_of(database: Database, conversation: Conversation) -> list[Note]:
    return notes.in_order(database, turn_ids(database, conversation))


def spans(database: Database, namespace: str) -> list[tuple[int, int, float, float]]:
    """Return each conversation's first turn, number of turns, start and end, the latest first."""
    query = (
        "SELECT min(id), count(*), min(created_at), max(created_at) FROM notes"
        f" WHERE (?1 = '' OR namespace = (SELECT id FROM namespaces WHERE name = ?1)) AND {_turns(database)}"
        " GROUP BY namespace, session ORDER BY 4 DESC, 1 DESC"
    )
    return list(map(tuple, database.rows(query, namespace)))


def is_summary(note: Note) -> bool:
    return note.origin == Origin.DERIVED and note.tags[:2] == (TAG, "summary")


def role_of(turn: Note) -> str:
    """Return a turn's role, or an empty string for any other note, such as an imported episode."""
    return turn.tags[1] if turn.tags[1:] and turn.tags[0] == TAG else ""


def agent_of(name: str) -> str:
    return name.partition(":")[0]


def gist(text: str, longest: int) -> str:
    """Return the start of a text, on one line."""
    line = " ".join(text.split())
    return line if len(line) <= longest else f"{line[:longest]}…"


def _turns(database: Database) -> str:
    return f"kind = 'episode' AND session IS NOT NULL AND {notes.visible(database)}"


def _save(database: Database, conversation: Conversation, turn: Turn, actor: Actor) -> Note | None:
    if not (text := _text(database, turn)):
        return None
    draft = Draft(
        text=text,
        namespace=conversation.namespace,
        kind=Kind.EPISODE,
        session=conversation.name,
        at=_time(turn.at),
        tags=(TAG, turn.role, FAILED) if turn.failed else (TAG, turn.role),
        origin=Origin.AGENT,
        is_excerpt=True,
    )
    return writing.save(database, draft, actor).note


def _correct(database: Database, conversation: Conversation, whole: Turn, agent: str) -> None:
    """Give a turn that was stored wrongly as the user's a new version, or retire it if the record holds no turn.

    One that someone has edited, redacted or erased is not found, and so stays as it is.
    """
    query = (
        f"SELECT id FROM notes WHERE session = ? AND {notes.IN_NAMESPACE} AND {_turns(database)}"
        " AND abs(created_at - ?) < 1e-5 AND text = ? AND version = 1"
    )
    stored = _text(database, replace(whole, text=whole.former_text))
    found = notes.from_query(database, query, conversation.name, conversation.namespace, _time(whole.at), stored)
    if not (note := next((note for note in found if role_of(note) == "user"), None)):
        return
    turn, actor = _attributed(whole)[0], Actor(agent, agent)
    if not turn.text:
        notes.retire(database, note.id, actor, "a program wrote it, not the user")
    elif text := _text(database, turn):
        tags = (TAG, turn.role, *note.tags[2:])
        writing.edit(database, note.id, actor, text=text, tags=tags, remark="read again", is_excerpt=True)
        if turn.role != "user":
            notes.update(database, note.id, {"author": agent})
    # A subagent's conversation has no requests of the user's, and so no summary.
    for summary in summaries(database, conversation) if turn.role == "parent" else ():
        notes.retire(database, summary, actor, "it quotes another agent as the user")


def _put_in_place(database: Database, conversation: Conversation, late: set[int], actor: Actor) -> None:
    """Move each late turn before the first turn that is not older. The others keep their order."""
    turns = turns_of(database, conversation)
    missed, known = [turn for turn in turns if turn.id in late], [turn for turn in turns if turn.id not in late]
    merged = heapq.merge(missed, known, key=lambda turn: turn.created_at)
    for place, turn in zip(turns, merged, strict=True):
        if place.position is not None and turn is not place:
            notes.set_position(database, turn.id, place.position, actor)


def _is_marked(database: Database, namespace: str, name: str) -> bool:
    query = "SELECT 1 FROM indexed_turns JOIN namespaces ON id = namespace WHERE name = ? AND digest = ?"
    return bool(database.value(query, namespace, _digest(name)))


def _mark_if_new(database: Database, namespace: str, name: str) -> bool:
    """Record `name` as seen in the namespace, and return whether it is new."""
    with database.write() as connection:
        row = (notes.ensure_namespace(database, namespace), _digest(name))
        return bool(connection.execute("INSERT OR IGNORE INTO indexed_turns VALUES (?, ?)", row).rowcount)


def _attributed(turn: Turn) -> list[Turn]:
    """Split a user's turn, so that only what the person typed is under their name and not what a program added."""
    if turn.role != "user" or turn.verbatim:
        return [turn]
    typed, added = split_prompt(turn.text)
    if not typed:
        return [replace(turn, role="system")]
    # The added part may lie inside a private section, so it is kept only if the turn has none.
    if added and masking.find_sections(turn.text) == ([], []):
        return [replace(turn, text=typed), replace(turn, role="system", text=added)]
    return [replace(turn, text=typed)]


def _digest(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=12).digest()


def _text(database: Database, turn: Turn) -> str:
    """Return a turn's text for storing. A tool's is masked before it is cut, since half a secret matches no pattern."""
    text = masking.clean(database, turn.text, f"the turn {turn.id}", unattended=True).text
    if turn.role != "tool":
        text = text.replace("\ufeff", "").strip()
        # Masks can be longer than what they replace.
        return text if len(text) <= limits.NOTE_CHARS else f"{text[: limits.NOTE_CHARS - 1]}…"
    call = gist(text, _TOOL_CHARS)
    output = masking.clean(database, turn.output, f"the output of the turn {turn.id}", unattended=True).text.strip()
    if len(output) > _OUTPUT_CHARS:
        output = f"{output[: _OUTPUT_CHARS // 2]}\n…\n{output[-_OUTPUT_CHARS // 2 :]}"
    return (call + OUTPUT_MARK + output if output else call).replace("\ufeff", "").strip()


def _time(written: str) -> float | None:
    try:
        return parse_time(written)
    except InvalidInput:
        return None
