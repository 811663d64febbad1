"""`grep`."""

from __future__ import annotations

from .. import output
from ..code_output import PAGING, paging, place, say_more, say_notes
from ..command import Run, argument, command
from ..output import say, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from ..code_output import Data


@command(
    "grep",
    "Find lines that match a pattern",
    argument("pattern", metavar="PATTERN", help="a regular expression, in RE2's syntax"),
    argument("paths", nargs="*", metavar="PATH", help="files, folders or patterns as in .gitignore"),
    argument("-F", "--fixed-strings", action="store_true", help="take the pattern as plain text"),
    argument("-i", "--ignore-case", action="store_true", help="let capitals match small letters"),
    *PAGING,
    where=True,
)
def grep(run: Run) -> None:
    """Searches the indexed commit, and names the definition around each line. Lists 200 unless --limit is given."""
    fields = {name: getattr(run.args, name) for name in ("pattern", "paths", "fixed_strings", "ignore_case")}
    run.show(run.ask("grep", **fields, **paging(run, 200)), _say_matches)


def _say_matches(answer: Data) -> None:
    for match in answer["matches"]:
        around = [styled(match["symbol"]["qualified"], "dim")] if match["symbol"] else []
        say(place(match), *around, match["text"].strip(), separator="  ")
    if not answer["matches"]:
        output.warn("No line matches.")
    if answer["unsearched"]:
        output.warn(f"Not searched: {output.count(answer['unsearched'], 'file')}, too large or excluded; see `status`.")
    say_more(answer)
    say_notes(answer["notes"])
