"""The entry point that runs every precise pass that applies to a commit."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ...core.errors import AnchorlineError
from ...core.progress import Progress, silent
from ..pool import PROCESS_LOST, Pool
from .children import Stopped
from .clang.run import has_units, run_clang
from .records import PassResult, PreciseJob, PreciseProblem
from .scip.imports import apply_imports, has_imports
from .scip.pyrefly import has_python, run_pyrefly


def run_passes(pool: Pool, job: PreciseJob, progress: Progress = silent) -> PassResult:
    """Run the passes and merge their results. A pass that fails is listed as a problem.

    An imported index comes last and wins, because its indexer saw the real build.
    """

    def in_child(stage: str, function: Callable[[PreciseJob], PassResult]) -> PassResult:
        progress(stage, 0, 0)
        return pool.submit(function, job).result()

    passes = (
        ("libclang", has_units, partial(run_clang, pool, job, progress)),
        ("pyrefly", has_python, partial(in_child, "Running pyrefly", run_pyrefly)),
        ("the SCIP importer", has_imports, partial(in_child, "Applying the SCIP index", apply_imports)),
    )
    results = []
    for name, applies, run in passes:
        try:
            if applies(job):
                results.append(run())
        except Stopped:
            raise
        except (AnchorlineError, MemoryError, OSError, *PROCESS_LOST) as error:
            results.append(PassResult({}, f"{name} failed", [PreciseProblem("", str(error) or "Out of memory.")]))
    return PassResult(
        {path: file for result in results for path, file in result.files.items() if file.calls},
        "; ".join(result.summary for result in results),
        [problem for result in results for problem in result.problems],
    )
