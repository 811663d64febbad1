"""`upload`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ...indexer.precise.storage import read_given
from ..command import Run, argument, command
from ..output import say, styled, table


@command(
    "upload",
    "Send a SCIP index or a compile database from CI",
    argument("--scip", metavar="FILE", help="a SCIP index"),
    argument("--compile-commands", metavar="FILE", help="a compile database; its generated headers go with it"),
    where=True,
)
def upload(run: Run) -> None:
    """They are taken for the checkout's commit, or for `--at`, even if the branch has moved on since."""
    from ..precise_bundle import bundle_of

    scip, database = run.args.scip, run.args.compile_commands
    answer = run.ask(
        "import_precise",
        scip=scip and run.client.upload(read_given(Path(run.path(scip)))),
        compile_commands=database and run.client.upload(bundle_of(run.folder, run.path(database))),
        committed=True,
    )
    run.show(answer, _show_uploaded)


def _show_uploaded(answer: dict[str, Any]) -> None:
    basis, precise = answer["basis"], answer["precise"]
    say(styled("Imported", "green"), f"into {basis['repo']} at {basis['commit'][:10]}:", precise["detail"])
    table((), [(styled(problem["path"], "cyan"), problem["reason"]) for problem in precise["problems"]], indent=2)
