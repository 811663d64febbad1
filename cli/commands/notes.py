"""`note add`, `list`, `show`, `confirm`, `edit`, `move`, `retire` and `restore`."""

from __future__ import annotations

from .. import output
from ..command import Run, argument, command
from ..output import Json, count, minute, notes, say, styled, warn
from .options import (
    AUTHOR,
    BASED_ON,
    ID,
    IDS,
    INTO,
    KINDS,
    ONLY_IN,
    SOURCE,
    TAGS,
    TASK_STATES,
    given,
    read_text,
    signed,
)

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
    notes.show_added(run, answer)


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
    run.show(run.ask("note_confirm", **signed(run, "ids")), notes.done("Confirmed"))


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
    run.show(answer, notes.say_note)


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
    run.show(run.ask("note_move", **signed(run, "id", "to", "anchor", "add")), notes.say_note)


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
    run.show(run.ask("note_retire", **signed(run, "ids", "reason")), notes.done("Retired"))


@command("note restore", "Bring back notes that are retired, expired or lost a conflict", IDS, AUTHOR, where=True)
def restore(run: Run) -> None:
    run.show(run.ask("note_restore", **signed(run, "ids")), notes.done("Restored"))


def _say_list(answer: Json) -> None:
    notes.say_table(answer["notes"])
    _say_rest(answer, "No notes. `anchorline note add TEXT --on SYMBOL` saves one.")


def _say_queue(answer: Json) -> None:
    for note in answer["notes"]:
        notes.say_note(note)
        say()
    if answer["notes"]:
        say(f"{count(answer['total'], 'note')} to review with `anchorline note confirm`, `edit`, `move` or `retire`.")
    _say_rest(answer, "No note needs review.")


def _say_conflicts(answer: Json) -> None:
    told: set[str] = set()
    for note in answer["notes"]:
        if not told.issuperset([note["id"], *(rival["id"] for rival in note["conflicts"])]):
            notes.say_note(note)
            say()
            told |= {note["id"], *(rival["id"] for rival in note["conflicts"])}
    if told:
        say("`anchorline note resolve ID` keeps that note, and supersedes those that contradict it.")
    _say_rest(answer, "No note contradicts another.")


def _say_rest(answer: Json, nothing: str) -> None:
    if answer["next_offset"]:
        say(styled(f"{answer['total']:,} in all. The next page: --offset {answer['next_offset']}", "dim"))
    elif not answer["notes"]:
        say(f"There are only {answer['total']:,}." if answer["total"] else nothing)


def _say_detail(note: Json) -> None:
    notes.say_note(note)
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
        notes.say_text(version["text"])


_IDS_SHOWN = 20


@command("note history", "List a note's versions, and the earlier values of its key", ID)
def history(run: Run) -> None:
    run.show(run.call("note_history", id=run.args.id), _say_history)


@command(
    "note diff",
    "Show what changed between two versions of a note",
    ID,
    argument("versions", metavar="VERSION", type=int, nargs="*", help="the old, then the new (default: the last edit)"),
)
def diff(run: Run) -> None:
    versions = dict(zip(("old", "new"), run.args.versions, strict=False))
    run.show(run.call("note_diff", id=run.args.id, **versions), lambda answer: output.diff(answer["diff"]))


@command(
    "note revert",
    "Make an earlier version the newest",
    ID,
    argument("version", metavar="VERSION", type=int, help="as `note history` numbers them"),
    BASED_ON,
    AUTHOR,
    where=True,
)
def revert(run: Run) -> None:
    """This adds a version, and erases none."""
    run.show(run.ask("note_revert", **signed(run, "id", "version", "based_on")), notes.say_note)


@command(
    "note resolve",
    "Settle a conflict in favour of this note",
    ID,
    argument("--keep-all", action="store_true", help="they do not contradict each other after all"),
    AUTHOR,
    where=True,
)
def resolve(run: Run) -> None:
    """It supersedes the notes that contradict it. `note list --conflicts` shows what there is to settle."""

    def render(answer: Json) -> None:
        kept, *others = (note["id"] for note in answer["notes"])
        say(f"Note {kept} {'holds beside' if run.args.keep_all else 'supersedes'} {', '.join(others)}.")

    run.show(run.ask("note_resolve", **signed(run, "id", "keep_all")), render)


@command("note pin", "Keep notes from being superseded", IDS, AUTHOR, where=True)
def pin(run: Run) -> None:
    """A new value for a pinned note's key becomes a conflict."""
    run.show(run.ask("note_pin", **signed(run, "ids")), notes.done("Pinned"))


@command("note unpin", "Let pinned notes be superseded again", IDS, AUTHOR, where=True)
def unpin(run: Run) -> None:
    run.show(run.ask("note_unpin", **signed(run, "ids")), notes.done("Unpinned"))


@command(
    "note delete",
    "Retire notes, or erase them for good",
    IDS,
    argument("--hard", action="store_true", help="erase every version, index entry and embedding"),
    AUTHOR,
    where=True,
)
def delete(run: Run) -> None:
    """Without --hard this is `note retire`. With it, the copies go too, and the earlier values of a key.

    Erasing takes the note's author or a maintainer.
    """
    if run.args.hard:
        answer = run.ask("note_erase", **signed(run, "ids"))
        run.show(answer, lambda _: say(f"Erased {_some(answer['erased'])}."))
        if answer["remaining"]:
            warn(styled(f"Some of the same text is still in {_some(answer['remaining'])}.", "yellow"))
    else:
        run.show(run.ask("note_retire", **signed(run, "ids")), notes.done("Retired"))


@command("note approve", "Carry out the erasures and redactions that `sync` brought", IDS, AUTHOR, where=True)
def approve(run: Run) -> None:
    """`note list --awaiting-approval` shows the notes, `note show` who asked, and `note restore` turns one down."""

    def render(answer: Json) -> None:
        for done in ("erased", "redacted"):
            if answer[done]:
                say(f"{done.title()} {_some(answer[done])}.")

    run.show(run.ask("note_approve", **signed(run, "ids")), render)


@command(
    "redact",
    "Mask secrets in everything that is already stored",
    argument("--pattern", metavar="REGEX", help="mask this too, from now on; of a pattern with a group, only that"),
    argument("--name", metavar="NAME", help="what the pattern is called"),
    argument("--forget", metavar="NAME", help="drop a pattern; what it masked stays masked"),
    argument("--dry-run", action="store_true", help="only say what would change"),
)
def redact(run: Run) -> None:
    """Earlier versions are rewritten too, and this cannot be undone. A pattern is stored: do not spell out a secret."""

    def render(answer: Json) -> None:
        others = f", and {count(answer['other_texts'], 'other text')}" if answer["other_texts"] else ""
        say(f"{'Would mask' if run.args.dry_run else 'Masked'} secrets in {_some(answer['notes'])}{others}.")
        if answer["patterns"]:
            say(styled(f"Your own patterns: {', '.join(answer['patterns'])}", "dim"))

    run.show(run.call("redact", **given(run, "pattern", "name", "forget", "dry_run")), render)


def _some(ids: list[str]) -> str:
    return count(len(ids), "note") + (f" ({', '.join(ids)})" if 0 < len(ids) <= _IDS_SHOWN else "")


def _say_history(answer: Json) -> None:
    rows = [
        [
            one["version"],
            styled(one["note"], "dim"),
            minute(one["at"]),
            f"{one['author']} ({one['client']})" if one["client"] else one["author"],
            " ".join(filter(None, [notes.task_of(one), notes.gist(one["text"])])),
            styled(one["source"], "dim"),
        ]
        for one in answer["versions"]
    ]
    output.table(["version", "note", "UTC", "by", "text", "source" if any(row[-1] for row in rows) else ""], rows)


_ENDED = ("done", "dropped")


@command(
    "task add",
    "Save something that is to be done",
    argument("text", metavar="TEXT", help="what to do; - reads it from standard input"),
    argument("--owner", metavar="NAME", help="who is to do it"),
    argument("--on", metavar="SYMBOL", action="append", help="the code that it is about; may be repeated"),
    INTO,
    TAGS,
    AUTHOR,
    where=True,
)
def add_task(run: Run) -> None:
    fields = signed(run, "owner", "on", "namespace", "tags")
    notes.show_added(run, run.ask("note_add", text=read_text(run.args.text), kind="task", **fields))


@command(
    "task list",
    "List the tasks that are not done or dropped",
    argument("--state", dest="task_state", choices=TASK_STATES, help="only those in this state"),
    argument("--owner", metavar="NAME", help="only this owner's"),
    ONLY_IN,
    where=True,
)
def list_tasks(run: Run) -> None:
    found = run.ask("note_list", kind="task", limit=0, **given(run, "task_state", "owner", "namespace"))["notes"]
    run.show({"tasks": [task for task in found if run.args.task_state or task["task_state"] not in _ENDED]}, _say_tasks)


@command(
    "task set",
    "Change a task's state or owner",
    ID,
    argument("--state", dest="task_state", choices=TASK_STATES, help="its new state"),
    argument("--owner", metavar="NAME", help="its new owner; '' for nobody"),
    BASED_ON,
    AUTHOR,
    where=True,
)
def set_task(run: Run) -> None:
    """Of several who claim a task with the same --based-on, exactly one gets it."""
    run.show(run.ask("note_edit", **signed(run, "id", "task_state", "owner", "based_on")), notes.say_note)


def _say_tasks(answer: Json) -> None:
    rows = [
        [styled(task["id"], "dim"), task["task_state"], task["owner"], task["version"], notes.gist(task["text"])]
        for task in answer["tasks"]
    ]
    output.table(["id", "state", "owner", "version", "task"], rows)
    if not rows:
        say("No tasks. `anchorline task add TEXT` saves one.")
