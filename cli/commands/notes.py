"""`note add`, `list`, `show`, `confirm`, `edit`, `move`, `retire` and `restore`."""

from __future__ import annotations

import sys

from ...core import limits
from ...core.errors import InvalidInput
from .. import note_output, output
from ..command import Run, argument, command
from ..output import count, say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

_PAGE = 50
_KINDS = ("fact", "preference", "procedure", "rule")
_STATES = ("fresh", "moved", "changed", "gone", "pending", "unsure")
_ID = argument("id", metavar="ID", help="a note's id, or its first four or more characters")
_IDS = argument("ids", metavar="ID", nargs="+", help="notes' ids, or their first four or more characters")
_AUTHOR = argument("--author", metavar="NAME", help="who does this (default: git's user.name)")
_SOURCE = argument("--source", metavar="TEXT", help="where this was learned, such as a link")


@command(
    "note add",
    "Save a note, tied to the code that it is about",
    argument("text", metavar="TEXT", help="what to remember; - reads it from standard input"),
    argument("--on", metavar="SYMBOL", action="append", help="a symbol, a file or path:10-20; may be repeated"),
    argument("--namespace", metavar="N", help="default: the repository's name, or `default` outside one"),
    argument("--kind", choices=_KINDS, help="default: fact"),
    argument("--no-anchor", action="store_true", help="do not anchor to the code that the text names"),
    _SOURCE,
    _AUTHOR,
    where=True,
)
def add(run: Run) -> None:
    """Without --on, the note is anchored to the code that its text names, such as `Cache.evict` or src/cache.py:40."""
    fields = _signed(run, "on", "namespace", "kind", "source")
    run.show(run.ask("note_add", text=_text(run.args.text), auto_anchor=not run.args.no_anchor, **fields), _say_added)


@command(
    "note list",
    "List notes with the state of their code",
    argument("--stale", action="store_true", help="the review queue: most urgent first, with diffs"),
    argument("--state", choices=_STATES, help="only notes with an anchor in this state"),
    argument("--on", metavar="SYMBOL", help="only notes on this symbol, file or path:10-20"),
    argument("--containing", metavar="TEXT", help="only notes with this text"),
    argument("--namespace", metavar="N", help="this namespace, in place of this repository"),
    argument("--kind", choices=_KINDS, help="only notes of this kind"),
    argument("--author", metavar="NAME", help="only notes that this author added"),
    argument("--retired", action="store_true", help="retired notes, in place of the others"),
    argument("--limit", metavar="N", type=int, help=f"0 gives all (default: {_PAGE}, or all with --json)"),
    argument("--offset", metavar="N", type=int, help="skip this many"),
    where=True,
)
def list_notes(run: Run) -> None:
    """In a repository: its notes, and those written outside any. Elsewhere: all notes."""
    names = ("stale", "state", "on", "containing", "namespace", "kind", "author", "retired", "offset")
    limit = run.args.limit if run.args.limit is not None else 0 if run.json else _PAGE
    answer = run.ask("note_list", limit=limit, **_fields(run, *names))
    run.show(answer, _say_queue if run.args.stale else _say_list)


@command("note show", "Show a note, its story, and what changed in its code", _ID, where=True)
def show(run: Run) -> None:
    run.show(run.ask("note_show", id=run.args.id), _say_detail)


@command("note confirm", "Vouch for notes against today's code", _IDS, _AUTHOR, where=True)
def confirm(run: Run) -> None:
    """If one of them cannot be confirmed, none is. Other branches keep their own states."""
    _say_done(run, "Confirmed", run.ask("note_confirm", **_signed(run, "ids")))


@command(
    "note edit",
    "Save a new version of a note",
    _ID,
    argument("text", metavar="TEXT", nargs="?", help="the new text; - reads it from standard input"),
    argument("--kind", choices=_KINDS, help="the new kind"),
    argument("--based-on", metavar="VERSION", type=int, help="refuse unless this is still the newest version"),
    _SOURCE,
    _AUTHOR,
    where=True,
)
def edit(run: Run) -> None:
    """A new text also vouches for the note against today's code. Earlier versions are kept."""
    text = run.args.text and _text(run.args.text)
    answer = run.ask("note_edit", text=text, **_signed(run, "id", "kind", "based_on", "source"))
    run.show(answer, note_output.say_note)


@command(
    "note move",
    "Tie a note to other code",
    _ID,
    argument("to", metavar="SYMBOL", nargs="?", help="a symbol, a file or path:10-20"),
    argument("--anchor", metavar="A", help="which anchor, by number or name; without SYMBOL it is untied"),
    argument("--add", action="store_true", help="keep every anchor, and add one"),
    _AUTHOR,
    where=True,
)
def move(run: Run) -> None:
    """This settles a note that is unsure or gone. Of several anchors, the stale one is moved."""
    run.show(run.ask("note_move", **_signed(run, "id", "to", "anchor", "add")), note_output.say_note)


@command(
    "note retire",
    "Take notes out of every answer, reversibly",
    _IDS,
    argument("--reason", metavar="TEXT", help="why they no longer hold"),
    _AUTHOR,
    where=True,
)
def retire(run: Run) -> None:
    """Nothing is erased: `note list --retired` shows them, and `note restore` brings them back."""
    _say_done(run, "Retired", run.ask("note_retire", **_signed(run, "ids", "reason")))


@command("note restore", "Bring back retired notes", _IDS, _AUTHOR, where=True)
def restore(run: Run) -> None:
    _say_done(run, "Restored", run.ask("note_restore", **_signed(run, "ids")))


def _fields(run: Run, *names: str) -> dict[str, Any]:
    return {name: getattr(run.args, name) for name in names}


def _signed(run: Run, *names: str) -> dict[str, Any]:
    """With the author, whom a server on another machine cannot look up."""
    author = run.args.author
    if not author and run.client.url:
        import subprocess
        from contextlib import suppress

        with suppress(FileNotFoundError):
            author = subprocess.run(["git", "config", "user.name"], capture_output=True).stdout.decode(errors="replace")
    return _fields(run, *names) | {"author": author}


def _text(given: str) -> str:
    if given != "-":
        return given
    # UTF-8 takes up to four bytes for a character, so what is cut off here is over the limit anyway.
    content = sys.stdin.buffer.read(4 * limits.NOTE_CHARS + 8)
    try:
        return content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8")
    except UnicodeDecodeError:
        hint = f"A note is text in UTF-8, of at most {limits.NOTE_CHARS:,} characters."
        raise InvalidInput("Standard input is not in UTF-8, or is too long.", hint) from None


def _say_added(note: dict[str, Any]) -> None:
    ending = ", anchored to:" if note["anchors"] else ", with no anchor."
    say("Saved note ", styled(note["id"], "bold"), f" in {note['namespace']}{ending}", separator="")
    for anchor in note["anchors"]:
        note_output.say_anchor(anchor)
    for name in note["unclear"]:
        say(
            styled(
                f"{name} could mean several symbols. `anchorline note move {note['id']} SYMBOL --add` ties one.", "dim"
            )
        )


def _say_list(answer: dict[str, Any]) -> None:
    note_output.say_table(answer["notes"])
    _say_rest(answer, "No notes. `anchorline note add TEXT --on SYMBOL` saves one.")


def _say_queue(answer: dict[str, Any]) -> None:
    for note in answer["notes"]:
        note_output.say_note(note)
        say()
    if answer["notes"]:
        say(f"{count(answer['total'], 'note')} to review with `anchorline note confirm`, `edit`, `move` or `retire`.")
    _say_rest(answer, "No note needs review.")


def _say_rest(answer: dict[str, Any], nothing: str) -> None:
    if answer["next_offset"]:
        say(styled(f"{answer['total']:,} in all. The next page: --offset {answer['next_offset']}", "dim"))
    elif not answer["notes"]:
        say(f"There are only {answer['total']:,}." if answer["total"] else nothing)


def _say_detail(note: dict[str, Any]) -> None:
    note_output.say_note(note)
    say()
    rows = []
    for entry in note["story"]:
        commit = f"{entry['commit'][:8]} {entry['subject']}" if entry["commit"] else entry["subject"]
        detail = entry["detail"] + (f" ({entry['evidence']})" if entry["evidence"] and "->" in entry["detail"] else "")
        rows.append([styled(entry["at"][:10], "dim"), entry["author"], entry["what"], commit or detail])
        rows += [["", "", "", styled(detail, "dim")]] if commit else []
    output.table([], rows)
    for version in note["versions"][-2::-1]:
        say()
        say(styled(f"Version {version['version']}, by {version['author']} on {version['at'][:10]}:", "dim"))
        note_output.say_text(version["text"])


def _say_done(run: Run, verb: str, answer: dict[str, Any]) -> None:
    if run.json:
        output.say_json(answer)
    else:
        say(f"{verb} {count(len(answer['notes']), 'note')}.")
        note_output.say_table(answer["notes"])
