"""The `note` and `task` commands, and `redact`. A task is a note, so every `note` command works on it too."""

from __future__ import annotations

from ...core.errors import InvalidInput
from .. import output
from ..command import CommandRun, UsageError, argument, command, flag, forward, integer
from ..output import Json, count, echo, notes, styled, to_minute, warn
from .options import AUTHOR, BASED_ON, ID, IDS, INTO, KINDS, OFFSET, ONLY_IN, SOURCE, TAGS, TASK_STATES, read_text

_PAGE = 50
_STATES = ("fresh", "moved", "changed", "gone", "pending", "unsure")
_CONCERNS = ("contradicted", "affected", "unrelated")
_TARGETS = "a symbol, a file, path:10-20, cfg.yaml:a.key, doc.md#section, folder/ or a pattern"
_IDS_SHOWN = 20
_OVERRIDE = flag("--override", "vouch for it although the code contradicts it")
_ENDED = ("done", "dropped")


@command(
    "note add",
    "Save a note, tied to the code that it is about",
    argument("text", metavar="TEXT", help="what to remember; - reads it from standard input"),
    argument("--on", metavar="SYMBOL", action="append", help=f"{_TARGETS}; may be repeated"),
    INTO,
    argument("--kind", metavar="KIND", choices=KINDS, help=f"{', '.join(KINDS)} (default: fact)"),
    argument("--key", metavar="KEY", help="a new value for a key supersedes the old one"),
    argument("--based-on", metavar="VERSION", type=int, help="refuse unless the key is still at this version"),
    TAGS,
    argument("--pin", dest="pinned", action="store_true", help="never supersede it automatically"),
    argument("--expires", metavar="WHEN", help="a date, or a span such as 12h or 7d (default for scratch: 24h)"),
    argument("--confidence", metavar="C", type=float, help="from 0 to 1 (default: 1)"),
    argument("--session", metavar="NAME", help="the conversation that it is a turn of"),
    flag("--no-anchor", "do not anchor to the code that the text names"),
    _OVERRIDE,
    SOURCE,
    AUTHOR,
    where=True,
)
def add(run: CommandRun) -> None:
    """Without --on, the note is anchored to the code that its text names, such as `Cache.evict` or src/cache.py:40."""
    fields = run.fields("on", "namespace", "kind", "source", "session", "author")
    fields |= run.fields("key", "based_on", "tags", "pinned", "expires", "confidence", "override")
    answer = run.query("note_add", text=read_text(run.args.text), auto_anchor=not run.args.no_anchor, **fields)
    _report_added(run, answer)


@command(
    "note list",
    "List notes with the state of their code",
    flag("--stale", "the review queue: most urgent first, with the lines that matter"),
    argument("--concern", choices=_CONCERNS, help="only notes whose gravest change has this concern"),
    argument("--state", choices=_STATES, help="only notes with an anchor in this state"),
    argument("--on", metavar="SYMBOL", help=f"only notes on {_TARGETS}"),
    argument("--containing", metavar="TEXT", help="only notes with this text"),
    argument("--namespace", metavar="N", help="this namespace, in place of this repository"),
    argument("--kind", metavar="KIND", choices=KINDS, help="only notes of this kind"),
    argument("--author", metavar="NAME", help="only notes that this author added"),
    argument("--key", metavar="KEY", help="only the value of this key"),
    argument("--tag", metavar="TAG", help="only notes with this tag"),
    argument("--session", metavar="NAME", help="only the turns of this conversation, or the chunks of this document"),
    flag("--pinned", "only pinned notes"),
    flag("--conflicts", "only notes that another contradicts"),
    flag("--awaiting-approval", "only notes that `sync` asks to erase or redact"),
    flag("--retired", "retired, superseded and expired notes, in place of the others"),
    integer("--limit", f"0 gives all (default: {_PAGE}, or all with --json)"),
    OFFSET,
    where=True,
)
def list_notes(run: CommandRun) -> None:
    """In a repository, this lists its notes and those written outside any. Elsewhere it lists all notes."""
    names = ("stale", "concern", "state", "on", "containing", "namespace", "kind", "author", "retired", "offset")
    names += ("key", "tag", "session", "pinned", "conflicts", "awaiting_approval")
    limit = run.args.limit if run.args.limit is not None else 0 if run.json else _PAGE
    answer = run.query("note_list", limit=limit, **run.fields(*names))
    run.show(answer, _print_queue if run.args.stale else _print_conflicts if run.args.conflicts else _print_list)


@forward("note show", "Show a note, its history, and what changed in its code", ID, where=True)
def note_show(note: Json) -> None:
    notes.print_note(note, in_full=True)
    echo()
    rows = []
    for entry in note["story"]:
        commit = f"{entry['commit'][:8]} {entry['subject']}" if entry["commit"] else entry["subject"]
        detail = entry["detail"] + (f" ({entry['evidence']})" if entry["evidence"] and "->" in entry["detail"] else "")
        rows.append([styled(entry["at"][:10], "dim"), entry["author"], entry["what"], commit or detail])
        if commit:
            rows.append(["", "", "", styled(detail, "dim")])
    output.table([], rows)
    for version in note["versions"][-2::-1]:
        echo()
        echo(styled(f"Version {version['version']}, by {version['author']} on {version['at'][:10]}:", "dim"))
        notes.print_text(version["text"])


@command(
    "note confirm",
    "Vouch for notes against today's code",
    argument("ids", metavar="ID", nargs="*", help="notes' ids, or their first four or more characters"),
    argument("--commit", metavar="REV", help="the notes that this commit, or the range A..B, made stale"),
    argument("--concern", choices=_CONCERNS[1:], help="the notes with a change of this concern"),
    flag("--partial", "of the notes given, confirm the stale ones that can be, and list the rest"),
    flag("--dry-run", "only say what would be confirmed"),
    _OVERRIDE,
    AUTHOR,
    where=True,
)
def confirm(run: CommandRun) -> None:
    """Of notes given by id, all are confirmed or none is. Other branches keep their own states.

    --commit and --concern leave, and list, each note that is contradicted, gone, or stale for another reason too.
    """
    if not (run.args.ids or run.args.commit or run.args.concern):
        raise UsageError("Give the notes' ids, --commit or --concern.", "See `anchorline note confirm --help`.")
    fields = run.fields("ids", "commit", "concern", "partial", "dry_run", "override", "author")
    answer = run.query("note_confirm", **fields)
    run.show(answer, lambda _: _print_confirmed(answer, run.args.dry_run))


def _print_confirmed(answer: Json, dry_run: bool) -> None:
    """Print the notes that were confirmed, and then those that were left, with the reasons."""
    echo(f"{'Would confirm' if dry_run else 'Confirmed'} {count(len(answer['notes']), 'note')}.")
    if dry_run or len(answer["notes"]) <= _IDS_SHOWN:
        notes.print_table(answer["notes"])
    if answer["left"]:
        echo(f"{count(len(answer['left']), 'note')} left to review:")
    for note in answer["left"]:
        echo(styled(note["id"], "dim"), notes.shorten(note["text"]), separator="  ")
        echo(" ", styled(note["reason"], "yellow"))


@command("note review", "Go through the stale notes in a terminal, one at a time", AUTHOR, where=True)
def review(run: CommandRun) -> None:
    """Single keys confirm, edit, move, retire or skip each note. Unrelated changes come last, all together."""
    from ..review_walk import walk  # Slow to load.

    if answer := walk(run):
        _print_confirmed(answer, dry_run=False)


@command(
    "note edit",
    "Save a new version of a note",
    ID,
    argument("text", metavar="TEXT", nargs="?", help="the new text; - reads it from standard input"),
    argument("--kind", metavar="KIND", choices=KINDS, help="the new kind"),
    argument("--tag", dest="tags", metavar="TAG", action="append", help="these replace its tags; may be repeated"),
    argument("--key", metavar="KEY", help="a key that no other note has; '' for none"),
    argument("--expires", metavar="WHEN", help="a date, or a span such as 12h or 7d; '' for never"),
    argument("--confidence", metavar="C", type=float, help="from 0 to 1"),
    BASED_ON,
    _OVERRIDE,
    SOURCE,
    AUTHOR,
    where=True,
)
def edit(run: CommandRun) -> None:
    """A new text also vouches for the note against today's code, unless that contradicts it. Old versions are kept."""
    text = run.args.text and read_text(run.args.text)
    fields = run.fields(
        "id", "kind", "tags", "key", "expires", "confidence", "based_on", "override", "source", "author"
    )
    run.show(run.query("note_edit", text=text, **fields), notes.print_note)


@forward(
    "note move",
    "Tie a note to other code",
    ID,
    argument("to", metavar="SYMBOL", nargs="?", help=_TARGETS),
    argument("--anchor", metavar="A", help="which anchor, by number or name; without SYMBOL it is untied"),
    flag("--add", "keep every anchor, and add one"),
    _OVERRIDE,
    AUTHOR,
    where=True,
)
def note_move(answer: Json) -> None:
    """This settles a note that is unsure or gone. Of several anchors, the stale one is moved."""
    notes.print_note(answer)


@forward(
    "note retire",
    "Take notes out of every answer, reversibly",
    IDS,
    argument("--reason", metavar="TEXT", help="why they no longer hold"),
    AUTHOR,
    where=True,
)
def note_retire(answer: Json) -> None:
    """Nothing is erased: `note list --retired` shows them, and `note restore` brings them back."""
    notes.print_summary("Retired", answer)


@forward("note restore", "Bring back notes that are retired, expired or lost a conflict", IDS, AUTHOR, where=True)
def note_restore(answer: Json) -> None:
    notes.print_summary("Restored", answer)


@command(
    "note undo",
    "List your decisions that can be undone, or undo one",
    argument("decision", metavar="DECISION", nargs="?", help="an id from the list, or a note's id"),
    AUTHOR,
)
def undo(run: CommandRun) -> None:
    """A decision on a note, a promotion or a proposal can be undone until something else is done to its note."""
    if run.args.decision:
        run.show(run.call("decision_undo", **run.fields("decision", "author")), _print_undone)
    else:
        run.show(run.call("decision_list"), _print_decisions)


def _print_undone(answer: Json) -> None:
    echo(f"Undone: {answer['undone']['action']} {_subject(answer['undone'])}")
    if answer["skipped"]:
        echo(f"Left as they are, because they have changed since: {count(answer['skipped'], 'note')}.")


def _print_decisions(answer: Json) -> None:
    rows = [
        [styled(decision["id"], "dim"), to_minute(decision["at"]), decision["action"], _subject(decision)]
        for decision in answer["decisions"]
    ]
    output.table(["decision", "UTC", "what", "of"], rows, empty="You have no decision that can be undone.")


def _subject(decision: Json) -> str:
    return count(decision["count"], "note") if decision["count"] > 1 else notes.shorten(decision["subject"])


@forward("note history", "List a note's versions, and the earlier values of its key", ID)
def note_history(answer: Json) -> None:
    rows = [
        [
            version["version"],
            styled(version["note"], "dim"),
            to_minute(version["at"]),
            f"{version['author']} ({version['client']})" if version["client"] else version["author"],
            " ".join(filter(None, [notes.task_label(version), notes.shorten(version["text"])])),
            styled(version["source"], "dim"),
        ]
        for version in answer["versions"]
    ]
    output.table(["version", "note", "UTC", "by", "text", "source" if any(row[-1] for row in rows) else ""], rows)


@command(
    "note diff",
    "Show what changed between two versions of a note",
    ID,
    argument("versions", metavar="VERSION", type=int, nargs="*", help="the old, then the new (default: the last edit)"),
)
def diff(run: CommandRun) -> None:
    versions = dict(zip(("old", "new"), run.args.versions, strict=False))
    run.show(run.call("note_diff", id=run.args.id, **versions), lambda answer: output.diff(answer["diff"]))


@forward(
    "note revert",
    "Make an earlier version the newest",
    ID,
    argument("version", metavar="VERSION", type=int, help="as `note history` numbers them"),
    BASED_ON,
    _OVERRIDE,
    AUTHOR,
    where=True,
)
def note_revert(answer: Json) -> None:
    """This adds a version, and erases none."""
    notes.print_note(answer)


@command(
    "note resolve",
    "Settle a conflict in favour of this note",
    ID,
    flag("--keep-all", "they do not contradict each other after all"),
    AUTHOR,
    where=True,
)
def resolve(run: CommandRun) -> None:
    """The note supersedes those that contradict it. `note list --conflicts` shows what there is to settle."""

    def render(answer: Json) -> None:
        kept, *others = (note["id"] for note in answer["notes"])
        echo(f"Note {kept} {'holds beside' if run.args.keep_all else 'supersedes'} {', '.join(others)}.")

    run.show(run.query("note_resolve", **run.fields("id", "keep_all", "author")), render)


@forward("note pin", "Keep notes from being superseded", IDS, AUTHOR, where=True)
def note_pin(answer: Json) -> None:
    """A new value for a pinned note's key becomes a conflict."""
    notes.print_summary("Pinned", answer)


@forward("note unpin", "Let pinned notes be superseded again", IDS, AUTHOR, where=True)
def note_unpin(answer: Json) -> None:
    notes.print_summary("Unpinned", answer)


@command(
    "note delete",
    "Retire notes, or erase them for good",
    IDS,
    flag("--hard", "erase every version, index entry and embedding"),
    AUTHOR,
    where=True,
)
def delete(run: CommandRun) -> None:
    """Without --hard this is `note retire`. With it, the copies go too, and the earlier values of a key.

    Only the note's author or a maintainer may erase it.
    """
    if run.args.hard:
        answer = run.query("note_erase", **run.fields("ids", "author"))
        run.show(answer, lambda _: echo(f"Erased {_count_notes(answer['erased'])}."))
        if answer["remaining"]:
            warn(styled(f"Some of the same text is still in {_count_notes(answer['remaining'])}.", "yellow"))
    else:
        run.show(run.query("note_retire", **run.fields("ids", "author")), note_retire)


@forward("note approve", "Carry out the erasures and redactions that `sync` brought", IDS, AUTHOR, where=True)
def note_approve(answer: Json) -> None:
    """`note list --awaiting-approval` shows the notes, `note show` who asked, and `note restore` turns one down."""
    for done in ("erased", "redacted"):
        if answer[done]:
            echo(f"{done.title()} {_count_notes(answer[done])}.")


@command(
    "redact",
    "Mask secrets in everything that is already stored",
    argument("--pattern", metavar="REGEX", help="mask this too, from now on; of a pattern with a group, only that"),
    argument("--name", metavar="NAME", help="what the pattern is called"),
    argument("--forget", metavar="NAME", help="drop a pattern; what it masked stays masked"),
    flag("--dry-run", "only say what would change"),
)
def redact(run: CommandRun) -> None:
    """Earlier versions are rewritten too, and this cannot be undone. A pattern is stored: do not spell out a secret."""

    def render(answer: Json) -> None:
        others = f", and {count(answer['other_texts'], 'other text')}" if answer["other_texts"] else ""
        echo(f"{'Would mask' if run.args.dry_run else 'Masked'} secrets in {_count_notes(answer['notes'])}{others}.")
        if answer["patterns"]:
            echo(styled(f"Your own patterns: {', '.join(answer['patterns'])}", "dim"))

    run.show(run.call("redact", **run.fields("pattern", "name", "forget", "dry_run")), render)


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
def add_task(run: CommandRun) -> None:
    fields = run.fields("owner", "on", "namespace", "tags", "author")
    _report_added(run, run.query("note_add", text=read_text(run.args.text), kind="task", **fields))


@command(
    "task list",
    "List the tasks that are not done or dropped",
    argument("--state", dest="task_state", choices=TASK_STATES, help="only those in this state"),
    argument("--owner", metavar="NAME", help="only this owner's"),
    ONLY_IN,
    where=True,
)
def list_tasks(run: CommandRun) -> None:
    found = run.query("note_list", kind="task", limit=0, **run.fields("task_state", "owner", "namespace"))["notes"]
    tasks = [task for task in found if run.args.task_state or task["task_state"] not in _ENDED]
    run.show({"tasks": tasks}, _print_tasks)


@forward(
    "task set",
    "Change a task's state or owner",
    ID,
    argument("--state", dest="task_state", choices=TASK_STATES, help="its new state"),
    argument("--owner", metavar="NAME", help="its new owner; '' for nobody"),
    BASED_ON,
    AUTHOR,
    where=True,
)
def note_edit(answer: Json) -> None:
    """Of several who claim a task with the same --based-on, exactly one gets it."""
    notes.print_note(answer)


def _print_list(answer: Json) -> None:
    notes.print_table(answer["notes"])
    _print_next_page(answer, "No notes. `anchorline note add TEXT --on SYMBOL` saves one.")


def _print_queue(answer: Json) -> None:
    for note in answer["notes"]:
        notes.print_stale(note)
        echo()
    if answer["notes"]:
        echo(f"{count(answer['total'], 'note')} to review. `anchorline note review` takes you through them.")
    _print_next_page(answer, "No note needs review.")


def _print_conflicts(answer: Json) -> None:
    told: set[str] = set()
    for note in answer["notes"]:
        involved = {note["id"], *(conflict["id"] for conflict in note["conflicts"])}
        if not involved <= told:
            notes.print_note(note)
            echo()
            told |= involved
    if told:
        echo("`anchorline note resolve ID` keeps that note, and supersedes those that contradict it.")
    _print_next_page(answer, "No note contradicts another.")


def _print_next_page(answer: Json, nothing: str) -> None:
    """Print how to get the next page, or `nothing` if there are no notes at all."""
    if answer["next_offset"]:
        echo(styled(f"{answer['total']:,} in all. The next page: --offset {answer['next_offset']}", "dim"))
    elif not answer["notes"]:
        echo(f"There are only {answer['total']:,}." if answer["total"] else nothing)


def _count_notes(ids: list[str]) -> str:
    """Return a count of notes, with their ids if they are few."""
    return count(len(ids), "note") + (f" ({', '.join(ids)})" if 0 < len(ids) <= _IDS_SHOWN else "")


def _print_tasks(answer: Json) -> None:
    rows = [
        [styled(task["id"], "dim"), task["task_state"], task["owner"], task["version"], notes.shorten(task["text"])]
        for task in answer["tasks"]
    ]
    empty = "No tasks. `anchorline task add TEXT` saves one."
    output.table(["id", "state", "owner", "version", "task"], rows, empty=empty)


def _report_added(run: CommandRun, note: Json) -> None:
    """Print the outcome of adding a note. A rejection is raised as an error, after the answer with --json."""
    rejected = note["outcome"] == "rejected"
    if run.json or not rejected:
        run.show(note, notes.print_added)
    if rejected:
        raise InvalidInput(f"The note was rejected: {note['reason']}.")
