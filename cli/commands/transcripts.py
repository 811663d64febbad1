"""The commands for conversations with coding agents: `transcript` and `get`."""

from __future__ import annotations

from ...core.errors import InvalidInput
from .. import output
from ..command import CommandRun, argument, command, forward, integer
from ..output import Json, count, echo, styled, warn
from ..output.notes import print_note, print_text
from ..output.skipped import warn_skipped
from .options import AUTHOR, OFFSET, ONLY_IN

_AGENTS = ("claude", "codex", "pi", "hermes")


@forward(
    "get",
    "Open a note, a turn among its neighbours, or a conversation",
    argument("id", metavar="ID", help="a note's or a turn's id, or a conversation's name"),
    integer("--around", "turns on either side (default: 5)"),
    integer("--offset", "start at this turn, from 0"),
    argument("--namespace", metavar="N", help="for a conversation that several hold"),
    where=True,
)
def get(answer: Json) -> None:
    note = answer["note"]
    if note and all(turn["id"] != note["id"] for turn in answer["turns"]):
        print_note(note)
    if answer["conversation"]:
        about = f"in {answer['namespace']}, {count(answer['total'], 'turn')}"
        echo(styled(answer["conversation"], "cyan"), styled(about, "dim"))
    for turn in answer["turns"]:
        about = f"{turn['role']}{' (failed)' if turn['failed'] else ''} {turn['author']}, {turn['at']}".strip()
        echo(styled(turn["id"], "yellow" if note and turn["id"] == note["id"] else "bold"), styled(about, "dim"))
        print_text(turn["text"])
    if answer["next_offset"]:
        warn(styled(f"More follow with --offset {answer['next_offset']}.", "dim"))


@command(
    "transcript index",
    "Make your conversations with coding agents searchable",
    argument("paths", metavar="PATH", nargs="*", help="files or folders (default: where the agents keep them)"),
    argument("--agent", action="append", choices=_AGENTS, help="look only for this agent's; may be repeated"),
    AUTHOR,
)
def index(run: CommandRun) -> int:
    """Only what is new is sent, into a namespace of your own. An unreadable file does not stop the others."""
    from collections import Counter

    from ...core.skipped import SkipLog
    from ..transcripts.sending import send
    from ..transcripts.sources import files_in, transcripts_in, usual_files

    agents, author, skipped, problems = run.args.agent or _AGENTS, run.args.author or "", SkipLog(), []
    files = [file for path in run.args.paths for file in files_in(run.file(path), skipped)]
    files = files if run.args.paths else [file for agent in agents for file in usual_files(agent)]
    totals = Counter(transcripts=0, added=0, unreadable=0)
    for done, file in enumerate(files):
        run.progress("Reading transcripts", done, len(files))
        try:
            for transcript in transcripts_in(file):
                if transcript.agent in agents:
                    totals.update(send(run.client, transcript, True, skipped, author), transcripts=1)
                else:
                    skipped.add("histories of other agents", str(file))
        except (OSError, InvalidInput) as error:
            reason = f"{error.strerror}." if isinstance(error, OSError) else error.message
            problems.append({"file": str(file), "reason": reason})
            warn(reason if str(file) in reason else f"{file}: {reason}")
    run.progress.clear()
    answer = {**totals, "failed": len(problems), "problems": problems, "skipped": skipped.report()}
    warn_skipped(answer)
    run.show(answer, _print_indexed)
    return 1 if problems else 0


@forward(
    "transcript list",
    "List conversations, latest first",
    ONLY_IN,
    integer("--limit", "default: 50"),
    OFFSET,
)
def conversation_list(answer: Json) -> None:
    rows = []
    for conversation in answer["conversations"]:
        name, ended = styled(conversation["name"], "cyan"), conversation["ended_at"][:10]
        rows.append([name, conversation["namespace"], ended, conversation["turns"], conversation["title"]])
    empty = "No conversations. `anchorline transcript index` reads them."
    output.table(["conversation", "namespace", "ended", "turns", "begins"], rows, empty=empty)
    if 0 < len(rows) < answer["total"]:
        warn(styled(f"{len(rows):,} of {answer['total']:,}; see --limit and --offset.", "dim"))


@forward(
    "transcript share",
    "Copy one of your conversations to where others can read it",
    argument("name", metavar="NAME", help="as `transcript list` gives it"),
    argument("--to", metavar="N", help="a namespace (default: the repository's)"),
    AUTHOR,
    where=True,
)
def conversation_share(answer: Json) -> None:
    """Turns that come later stay private until you share it again."""
    echo(f"Shared {count(answer['added'], 'turn')} in {answer['namespace']}.")


def _print_indexed(totals: Json) -> None:
    echo(f"Indexed {count(totals['added'], 'new turn')} from {count(totals['transcripts'], 'transcript')}.")
    if totals["added"]:
        echo(styled("Search them with: anchorline recall QUERY --kind episode", "dim"))
    elif not totals["transcripts"]:
        echo(styled("None was found. If an agent keeps them elsewhere: anchorline transcript index PATH", "dim"))
