"""`note add`, `list`, `show`, `confirm`, `edit`, `move`, `retire` and `restore`."""

from __future__ import annotations

from .. import note_output, output
from ..command import Run, argument, command
from ..note_input import AUTHOR, BASED_ON, ID, IDS, INTO, KINDS, SOURCE, TAGS, given, read_text, signed
from ..output import count, say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

_PAGE = 50
_STATES = ("fresh", "moved", "changed", "gone", "pending", "unsure")


@command(
    "note add",
    "Save a note, tied to the code that it is about",
    argument("text", metavar="TEXT", help="what to remember; - reads it from standard input"),
    argument("--on", metavar="SYMBOL", action="append", help="a symbol, a file or path:10-20; may be repeated"),
    INTO,
    argument("--kind", metavar="KIND", choices=KINDS, help=f"{', '.join(KINDS)} (default: fact)"),
    argument("--key", metavar="KEY", help="a new value for a key supersedes the old one"),
    argument("--based-on", metavar="VERSION", type=int, help="refuse unless the key is still at this version"),
    TAGS,
    argument("--pin", dest="pinned", action="store_true", help="never supersede it automatically"),
    argument("--expires", metavar="WHEN", help="a date, or a span such as 12h or 7d (default for scratch: 24h)"),
    argument("--confidence", metavar="C", type=float, help="from 0 to 1 (default: 1)"),
    argument("--session", metavar="NAME", help="the conversation that it is a turn of"),
    argument("--no-anchor", action="store_true", help="do not anchor to the code that the text names"),
    SOURCE,
    AUTHOR,
    where=True,
)
def add(run: Run) -> None:
    """Without --on, the note is anchored to the code that its text names, such as `Cache.evict` or src/cache.py:40."""
    names = (
        "on",
        "namespace",
        "kind",
        "source",
        "key",
        "based_on",
        "tags",
        "pinned",
        "expires",
        "confidence",
        "session",
    )
    answer = run.ask(
        "note_add", text=read_text(run.args.text), auto_anchor=not run.args.no_anchor, **signed(run, *names)
    )
    note_output.show_added(run, answer)


@command(
    "note list",
    "List notes with the state of their code",
    argument("--stale", action="store_true", help="the review queue: most urgent first, with diffs"),
    argument("--state", choices=_STATES, help="only notes with an anchor in this state"),
    argument("--on", metavar="SYMBOL", help="only notes on this symbol, file or path:10-20"),
    argument("--containing", metavar="TEXT", help="only notes with this text"),
    argument("--namespace", metavar="N", help="this namespace, in place of this repository"),
    argument("--kind", metavar="KIND", choices=KINDS, help="only notes of this kind"),
    argument("--author", metavar="NAME", help="only notes that this author added"),
    argument("--key", metavar="KEY", help="only the value of this key"),
    argument("--tag", metavar="TAG", help="only notes with this tag"),
    argument("--session", metavar="NAME", help="only the turns of this conversation, or the chunks of this document"),
    argument("--pinned", action="store_true", help="only pinned notes"),
    argument("--conflicts", action="store_true", help="only notes that another contradicts"),
    argument("--awaiting-approval", action="store_true", help="only notes that `sync` asks to erase or redact"),
    argument("--retired", action="store_true", help="retired, superseded and expired notes, in place of the others"),
    argument("--limit", metavar="N", type=int, help=f"0 gives all (default: {_PAGE}, or all with --json)"),
    argument("--offset", metavar="N", type=int, help="skip this many"),
    where=True,
)
def list_notes(run: Run) -> None:
    """In a repository: its notes, and those written outside any. Elsewhere: all notes."""
    names = ("stale", "state", "on", "containing", "namespace", "kind", "author", "retired", "offset")
    names += ("key", "tag", "session", "pinned", "conflicts", "awaiting_approval")
    limit = run.args.limit if run.args.limit is not None else 0 if run.json else _PAGE
    answer = run.ask("note_list", limit=limit, **given(run, *names))
    run.show(answer, _say_queue if run.args.stale else _say_conflicts if run.args.conflicts else _say_list)


@command("note show", "Show a note, its story, and what changed in its code", ID, where=True)
def show(run: Run) -> None:
    run.show(run.ask("note_show", id=run.args.id), _say_detail)


@command("note confirm", "Vouch for notes against today's code", IDS, AUTHOR, where=True)
def confirm(run: Run) -> None:
    """If one of them cannot be confirmed, none is. Other branches keep their own states."""
    run.show(run.ask("note_confirm", **signed(run, "ids")), note_output.done("Confirmed"))


@command(
    "note edit",
    "Save a new version of a note",
    ID,
    argument("text", metavar="TEXT", nargs="?", help="the new text; - reads it from standard input"),
    argument("--kind", metavar="KIND", choices=KINDS, help="the new kind"),
    argument("--tag", dest="tags", metavar="TAG", action="append", help="these replace its tags; may be repeated"),
    BASED_ON,
    SOURCE,
    AUTHOR,
    where=True,
)
def edit(run: Run) -> None:
    """A new text also vouches for the note against today's code. Earlier versions are kept."""
    text = run.args.text and read_text(run.args.text)
    answer = run.ask("note_edit", text=text, **signed(run, "id", "kind", "tags", "based_on", "source"))
    run.show(answer, note_output.say_note)


@command(
    "note move",
    "Tie a note to other code",
    ID,
    argument("to", metavar="SYMBOL", nargs="?", help="a symbol, a file or path:10-20"),
    argument("--anchor", metavar="A", help="which anchor, by number or name; without SYMBOL it is untied"),
    argument("--add", action="store_true", help="keep every anchor, and add one"),
    AUTHOR,
    where=True,
)
def move(run: Run) -> None:
    """This settles a note that is unsure or gone. Of several anchors, the stale one is moved."""
    run.show(run.ask("note_move", **signed(run, "id", "to", "anchor", "add")), note_output.say_note)


@command(
    "note retire",
    "Take notes out of every answer, reversibly",
    IDS,
    argument("--reason", metavar="TEXT", help="why they no longer hold"),
    AUTHOR,
    where=True,
)
def retire(run: Run) -> None:
    """Nothing is erased: `note list --retired` shows them, and `note restore` brings them back."""
    run.show(run.ask("note_retire", **signed(run, "ids", "reason")), note_output.done("Retired"))


@command("note restore", "Bring back notes that are retired, expired or lost a conflict", IDS, AUTHOR, where=True)
def restore(run: Run) -> None:
    run.show(run.ask("note_restore", **signed(run, "ids")), note_output.done("Restored"))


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


def _say_conflicts(answer: dict[str, Any]) -> None:
    told: set[str] = set()
    for note in answer["notes"]:
        if not told.issuperset([note["id"], *(rival["id"] for rival in note["conflicts"])]):
            note_output.say_note(note)
            say()
            told |= {note["id"], *(rival["id"] for rival in note["conflicts"])}
    if told:
        say("`anchorline note resolve ID` keeps that note, and supersedes those that contradict it.")
    _say_rest(answer, "No note contradicts another.")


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
