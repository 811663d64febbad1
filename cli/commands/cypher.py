"""The `cypher` command."""

from __future__ import annotations

import json

from .. import output
from ..command import CommandRun, argument, command
from ..output import Json


@command(
    "cypher",
    "Ask the code graph a read-only Cypher query",
    argument("query", metavar="QUERY", help="one query, in quotes"),
    where=True,
)
def cypher(run: CommandRun) -> None:
    """For admins. The nodes are Symbol (name, qualified, kind, path, line), File and Name.

    CALLS, CONSTRUCTS, REFERENCES, IMPORTS, INHERITS, OVERRIDES and DEFINES hold certain edges, and GUESS all others.
    """
    run.show(run.query("cypher", query=run.args.query), _print_rows)


def _print_rows(answer: Json) -> None:
    headers = [" ".join(column.split()) for column in answer["columns"]]
    output.table(headers, ([_cell(value) for value in row] for row in answer["rows"]))
    output.warn(f"{output.count(len(answer['rows']), 'row')}.")


def _cell(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
