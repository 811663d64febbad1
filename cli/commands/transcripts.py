"""`get`, and `transcript index`, `list` and `share`."""

from __future__ import annotations

from ...core.errors import InvalidInput
from .. import output
from ..command import Run, argument, command
from ..output import Json, count, say, styled, warn
from ..output.notes import say_note, say_text
from .options import AUTHOR, ONLY_IN, given, signed

_AGENTS = ("claude", "codex", "pi", "hermes")


@command(
    "get",
    "Open a note, a turn among its neighbours, or a conversation",
    argument("id", metavar="ID", help="a note's or a turn's id, or a conversation's name"),
    argument("--around", type=int, metavar="N", help="turns on either side (default: 5)"),
    argument("--offset", type=int, metavar="N", help="start at this turn, from 0"),
    argument("--namespace", metavar="N", help="for a conversation that several hold"),
    where=True,
)
def get(run: Run) -> None:
    run.show(run.ask("get", **given(run, "id", "around", "offset", "namespace")), _say_opened)


@command(
    "transcript index",
    "Make your conversations with coding agents searchable",
    argument("paths", metavar="PATH", nargs="*", help="files or folders (default: where the agents keep them)"),
    argument("--agent", action="append", choices=_AGENTS, help="look only for this agent's; may be repeated"),
    AUTHOR,
)
def index(run: Run) -> int:
    """Only what is new is sent, into a namespace of your own. A file that cannot be read costs no other."""
    from collections import Counter
    from pathlib import Path

    from ..transcripts.sending import send
    from ..transcripts.sources import files_in, transcripts_in, usual_files

    agents, author = run.args.agent or _AGENTS, signed(run)["author"] or ""
    files = [file for path in run.args.paths for file in files_in(Path(run.path(path)))]
    files = files if run.args.paths else [file for agent in agents for file in usual_files(agent)]
    totals = Counter(transcripts=0, added=0, unreadable=0, failed=0)
    for done, file in enumerate(files):
        run.progress("Reading transcripts", done, len(files))
        try:
            for transcript in (one for one in transcripts_in(file) if one.agent in agents):
                counts = send(run.client, transcript, True, author)
                totals.update(counts, transcripts=1)
                if counts["unreadable"]:
                    warn(f"{file}: skipped {count(counts['unreadable'], 'line')} with no JSON object.")
        except (OSError, InvalidInput) as error:
            totals["failed"] += 1
            warn(f"{file}: {error.strerror}." if isinstance(error, OSError) else error.message)
    run.progress.clear()
    run.show(totals, _say_indexed)
    return 1 if totals["failed"] else 0


@command(
    "transcript list",
    "List conversations, latest first",
    ONLY_IN,
    argument("--limit", type=int, metavar="N", help="default: 50"),
    argument("--offset", type=int, metavar="N", help="skip so many"),
)
def list_conversations(run: Run) -> None:
    run.show(run.call("conversation_list", **given(run, "namespace", "limit", "offset")), _say_conversations)


@command(
    "transcript share",
    "Copy one of your conversations to where others can read it",
    argument("name", metavar="NAME", help="as `transcript list` gives it"),
    argument("--to", metavar="N", help="a namespace (default: the repository's)"),
    AUTHOR,
    where=True,
)
def share(run: Run) -> None:
    """Turns that come later stay private until you share it again."""
    answer = run.ask("conversation_share", **signed(run, "name", "to"))
    run.show(answer, lambda _: say(f"Shared {count(answer['added'], 'turn')} in {answer['namespace']}."))


def _say_indexed(totals: Json) -> None:
    say(f"Indexed {count(totals['added'], 'new turn')} from {count(totals['transcripts'], 'transcript')}.")
    if totals["added"]:
        say(styled("Search them with: anchorline recall QUERY --kind episode", "dim"))
    elif not totals["transcripts"]:
        say(styled("None was found. If an agent keeps them elsewhere: anchorline transcript index PATH", "dim"))


def _say_conversations(answer: Json) -> None:
    rows = [
        [styled(one["name"], "cyan"), one["namespace"], one["ended_at"][:10], one["turns"], one["title"]]
        for one in answer["conversations"]
    ]
    output.table(["conversation", "namespace", "ended", "turns", "begins"], rows)
    if not rows:
        say("No conversations. `anchorline transcript index` reads them.")
    elif len(rows) < answer["total"]:
        warn(styled(f"{len(rows):,} of {answer['total']:,}; see --limit and --offset.", "dim"))


def _say_opened(answer: Json) -> None:
    note = answer["note"]
    if note and all(turn["id"] != note["id"] for turn in answer["turns"]):
        say_note(note)
    if answer["conversation"]:
        about = f"in {answer['namespace']}, {count(answer['total'], 'turn')}"
        say(styled(answer["conversation"], "cyan"), styled(about, "dim"))
    for turn in answer["turns"]:
        about = f"{turn['role']}{' (failed)' * turn['failed']} {turn['author']}, {turn['at']}".strip()
        say(styled(turn["id"], "yellow" if note and turn["id"] == note["id"] else "bold"), styled(about, "dim"))
        say_text(turn["text"])
    if answer["next_offset"]:
        warn(styled(f"More follow with --offset {answer['next_offset']}.", "dim"))
