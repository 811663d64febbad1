"""Which checkouts of a folder each operation goes to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from ...core.errors import AnchorlineError, MissingCommits, Unavailable
from ..context import RequestContext
from ..requests import Basis, Where
from . import adding, code, notes, recalling
from .asking import Asker, Runner, UseCase
from .members import Folder

Route = Callable[[Asker, Any], Any]

_BY_SYMBOL = "callers callees references implementations show history".split()
_BY_NOTE = "note_edit note_revert note_retire note_restore note_pin note_unpin note_resolve note_undo promote".split()
# Any other operation runs as outside a repository. If it needs one, it says which `-C` to give.
_ROUTES: dict[str, Route] = {
    **dict.fromkeys(_BY_SYMBOL, code.by_symbol),
    "outline": code.outline,
    "complete_symbol": code.complete_symbol,
    "call_path": code.call_path,
    "track": code.track,
    "impact": code.impact,
    "search": code.search,
    "grep": code.grep,
    "drift": code.drift,
    **dict.fromkeys(_BY_NOTE, notes.by_note),
    "recall": recalling.recall,
    "note_add": adding.note_add,
    "note_list": notes.note_list,
    "note_confirm": notes.note_confirm,
    "note_move": notes.note_move,
    "note_review": notes.note_review,
}


def answer_in(
    context: RequestContext, folder: Folder, name: str, request: Where, use_case: UseCase, run: Runner
) -> Any:
    """Run the operation `name` in a folder, and say in its answer which checkouts were left out."""
    asker = Asker(context, folder, request, use_case, run)
    if request.is_one_of_several():
        return asker.one(folder.members[0], git_index=request.git_index)
    _require_commits(context, folder)
    answer = _ROUTES[name](asker, request) if name in _ROUTES else asker.outside()
    if left_out := folder.left_out():
        if hasattr(answer, "elsewhere"):
            missing = ", ".join(member.path for member in folder.members if member.problem)
            answer.exact, answer.caveats = False, [*answer.caveats, f"Checkouts that were not searched: {missing}."]
        if isinstance(basis := getattr(answer, "basis", None), Basis):
            answer.basis = replace(basis, left_out=left_out)
        elif hasattr(answer, "notices"):
            answer.notices = [*left_out, *(answer.notices or ())]
    return answer


def _require_commits(context: RequestContext, folder: Folder) -> None:
    """Have a client on another machine send its commits now, before anything is written or judged without them."""
    for member in folder.usable:
        try:
            if member.where.sent:
                member.repository = context.resolve(member.where).repository
        except (MissingCommits, Unavailable):
            raise
        except AnchorlineError as error:
            member.problem = f"{error.message} {error.hint}".strip()
