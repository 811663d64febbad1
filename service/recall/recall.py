"""Finding what the team knows."""

from __future__ import annotations

import time

from ...memory.masking import masking
from ...memory.recall import runs
from ..context import RequestContext
from ..notes.note_context import NoteContext
from ..notes.views import timestamp
from ..repositories.twins import unsearched_twin
from .records import Recalled, RecallRequest

_USUAL_RESULTS = 10
_RESULTS_IN_A_BUDGET = 200


def recall(context: RequestContext, request: RecallRequest) -> Recalled:
    """Finds what the team has noted about a question, best first, and says when nothing answers it."""
    # They load NumPy, which a server that is never asked does without.
    from .pipeline import find
    from .views import results_of, tokens_of

    started, note_context, database = time.time(), NoteContext(context, request), context.database
    wanted = request.limit or (_RESULTS_IN_A_BUDGET if request.budget else _USUAL_RESULTS)
    found = find(note_context, request, wanted)
    results = results_of(note_context, found, wanted, request.budget)
    shown = {result.id for result in results}
    good = [found.held[hit.note] for hit in found.hits[:wanted] if hit.support > 0]
    answerable, remarks = bool(good), found.remarks
    if left_out := [note.public_id for note in good if note.public_id not in shown]:
        remarks.append(f"The budget had no room for {len(left_out)} more, the best of them {left_out[0]}.")
    place = None if answerable else note_context.resolved
    if twin := place and unsearched_twin(context.home, database, place.repository):
        remarks.append(f"The notes of {twin.name}, which has the same history, were not searched.")
        remarks.append("`anchorline repo join` joins the two, or keeps them apart.")
    loaded = [note for note in good if note.public_id in shown]
    run = runs.record_recall(database, request.run, [note.id for note in loaded], answerable) if request.run else None
    if context.settings.traces_url:
        question, ids = masking.clean(database, request.query, "the query").text, [note.public_id for note in loaded]
        context.home.traces.recalled(run, started, question, ids, answerable)
    window = found.window and (timestamp(found.window.start), timestamp(found.window.end))
    return Recalled(answerable, results, tokens_of(results), window or None, " ".join(remarks))
