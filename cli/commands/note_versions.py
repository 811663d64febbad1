"""`note history`, `diff`, `revert`, `resolve`, `pin`, `unpin` and `delete`, and `redact`."""

from __future__ import annotations

from .. import note_output, output
from ..command import Run, argument, command
from ..note_input import AUTHOR, BASED_ON, ID, IDS, given, signed
from ..output import count, minute, say, styled, warn

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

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
    run.show(run.ask("note_revert", **signed(run, "id", "version", "based_on")), note_output.say_note)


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

    def render(answer: dict[str, Any]) -> None:
        kept, *others = (note["id"] for note in answer["notes"])
        say(f"Note {kept} {'holds beside' if run.args.keep_all else 'supersedes'} {', '.join(others)}.")

    run.show(run.ask("note_resolve", **signed(run, "id", "keep_all")), render)


@command("note pin", "Keep notes from being superseded", IDS, AUTHOR, where=True)
def pin(run: Run) -> None:
    """A new value for a pinned note's key becomes a conflict."""
    run.show(run.ask("note_pin", **signed(run, "ids")), note_output.done("Pinned"))


@command("note unpin", "Let pinned notes be superseded again", IDS, AUTHOR, where=True)
def unpin(run: Run) -> None:
    run.show(run.ask("note_unpin", **signed(run, "ids")), note_output.done("Unpinned"))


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
        run.show(run.ask("note_retire", **signed(run, "ids")), note_output.done("Retired"))


@command("note approve", "Carry out the erasures and redactions that `sync` brought", IDS, AUTHOR, where=True)
def approve(run: Run) -> None:
    """`note list --awaiting-approval` shows the notes, `note show` who asked, and `note restore` turns one down."""

    def render(answer: dict[str, Any]) -> None:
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

    def render(answer: dict[str, Any]) -> None:
        others = f", and {count(answer['other_texts'], 'other text')}" if answer["other_texts"] else ""
        say(f"{'Would mask' if run.args.dry_run else 'Masked'} secrets in {_some(answer['notes'])}{others}.")
        if answer["patterns"]:
            say(styled(f"Your own patterns: {', '.join(answer['patterns'])}", "dim"))

    run.show(run.call("redact", **given(run, "pattern", "name", "forget", "dry_run")), render)


def _some(ids: list[str]) -> str:
    return count(len(ids), "note") + (f" ({', '.join(ids)})" if 0 < len(ids) <= _IDS_SHOWN else "")


def _say_history(answer: dict[str, Any]) -> None:
    rows = [
        [
            one["version"],
            styled(one["note"], "dim"),
            minute(one["at"]),
            f"{one['author']} ({one['client']})" if one["client"] else one["author"],
            " ".join(filter(None, [note_output.task_of(one), note_output.gist(one["text"])])),
            styled(one["source"], "dim"),
        ]
        for one in answer["versions"]
    ]
    output.table(["version", "note", "UTC", "by", "text", "source" if any(row[-1] for row in rows) else ""], rows)
