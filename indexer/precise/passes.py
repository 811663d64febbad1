"""Runs every precise pass that applies to a commit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...core.errors import AnchorlineError
from ...core.progress import Progress, silent
from ..pool import PROCESS_LOST, Pool
from .calls import Outcome, PreciseProblem
from .children import Stopped
from .clang.run import has_units, run_clang
from .job import Job
from .scip.imports import apply_imports, has_imports
from .scip.pyrefly import can_run_pyrefly, run_pyrefly


def run_passes(pool: Pool, job: Job, progress: Progress = silent) -> Outcome:
    """One that fails is listed as a problem. An imported index comes last and wins: its indexer saw the real build."""

    def in_child(stage: str, function: Callable[[Job], Outcome]) -> Outcome:
        progress(stage, 0, 0)
        return pool.submit(function, job).result()

    passes = (
        ("libclang", has_units, partial(run_clang, pool, job, progress)),
        ("pyrefly", can_run_pyrefly, partial(in_child, "Running pyrefly", run_pyrefly)),
        ("the SCIP importer", has_imports, partial(in_child, "Applying the SCIP index", apply_imports)),
    )
    outcomes = []
    for name, applies, run in passes:
        try:
            if applies(job):
                outcomes.append(run())
        except Stopped:
            raise
        except (AnchorlineError, MemoryError, OSError, *PROCESS_LOST) as error:
            outcomes.append(Outcome({}, f"{name} failed", [PreciseProblem("", str(error) or "Out of memory.")]))
    return Outcome(
        {path: file for outcome in outcomes for path, file in outcome.files.items() if file.calls},
        "; ".join(outcome.summary for outcome in outcomes),
        [problem for outcome in outcomes for problem in outcome.problems],
    )
