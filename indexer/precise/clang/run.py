"""The libclang pass over one commit, from git objects to precise calls. All its work is done in child processes."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ....core import limits
from ....core.errors import InvalidInput, LimitExceeded
from ....core.progress import Progress, silent
from ...pool import Pool
from ..children import with_processor_limit
from ..layout import Generated, TrackedFile, laid_out, lay_out, root_of, tracked_files
from ..records import PassResult, PreciseJob, PreciseProblem
from .bundle import chosen_build
from .cache import UnitCache, cache_for_writing
from .flags import is_includable, is_unity, language_of_unit
from .link import DefinitionTable, link
from .units import TranslationUnit, UnitResult, inferred_units, units_of_build


class _Plan(NamedTuple):
    """The units of a commit, and which of them must be parsed."""

    units: list[TranslationUnit]
    missing: list[TranslationUnit]
    """The units that have no cached result."""
    layout: str
    """A digest of the laid-out files."""
    problems: list[PreciseProblem]


def has_units(job: PreciseJob) -> bool:
    return any(map(language_of_unit, job.indexed))


def run_clang(pool: Pool, job: PreciseJob, progress: Progress = silent) -> PassResult:
    progress("Preparing to compile", 0, 0)
    plan = pool.submit(_plan, job).result()
    failures: list[PreciseProblem] = []
    for done, (unit, future) in enumerate(_parse_all(pool, job, plan), 1):
        if error := future.exception():
            failures.append(PreciseProblem(unit.path, _explain(error)))
        progress("Compiling", done, len(plan.missing))
    linked = pool.submit(_link, job, plan).result()
    return linked._replace(problems=list(dict.fromkeys([*plan.problems, *sorted(failures), *linked.problems])))


def _plan(job: PreciseJob) -> _Plan:
    tracked = tracked_files(job.objects, job.objects.tree(job.commit))
    files: dict[str, TrackedFile | Generated] = {path: file for path, file in tracked.items() if is_includable(path)}
    problems = []
    try:
        if build := chosen_build(job, tracked):
            for relative, file in build.generated_files(tracked).items():
                files[relative] = Generated(partial(build.read_generated, file, root_of(_folder(job))))
    except (InvalidInput, LimitExceeded) as error:
        build = None
        problems.append(PreciseProblem("", f"{error} Flags were inferred instead."))
    layout = lay_out(_folder(job), files)
    sources = sorted(path for path in job.indexed if language_of_unit(path) and path in layout.stamps)
    units = units_of_build(build, layout, sources) if build else inferred_units(layout, sources)
    # A unit that is excluded or generated has nothing that the graph could show.
    units = [unit for unit in units if unit.path in job.indexed or is_unity(unit.path)]
    cache = UnitCache(_folder(job), layout).load()
    return _Plan(units, [unit for unit in units if cache.get(unit) is None], layout.digest(), problems)


def _parse_all(pool: Pool, job: PreciseJob, plan: _Plan) -> Iterator[tuple[TranslationUnit, Future[None]]]:
    """Parse the missing units, a few at a time, and yield each when it has ended."""
    waiting = iter(plan.missing)
    running: dict[Future[None], TranslationUnit] = {}
    while True:
        for unit in islice(waiting, 2 * pool.size - len(running)):
            task = with_processor_limit, limits.UNIT_SECONDS, _parse, _folder(job), plan.layout, unit
            running[pool.submit(*task, seconds=limits.UNIT_CLOCK_SECONDS)] = unit
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future


def _parse(folder: Path, layout: str, unit: TranslationUnit) -> None:
    from .parse import parse_unit  # Only children load libclang.

    cache = cache_for_writing(folder, layout)
    cache.put(unit, parse_unit(cache.layout.root, unit))


def _link(job: PreciseJob, plan: _Plan) -> PassResult:
    cache = UnitCache(_folder(job), laid_out(_folder(job))).load()

    def results() -> Iterator[tuple[TranslationUnit, UnitResult]]:
        """Read the results anew for each use, because those of a large project do not fit in memory together."""
        return ((unit, result) for unit in plan.units if (result := cache.get(unit)))

    definitions = DefinitionTable()
    problems = []
    good = 0
    for unit, result in results():
        definitions.add(unit, result)
        good += not result.failed
        if result.error:
            lead = "With inferred flags: " if unit.inferred else "" if result.failed else "In part: "
            problems.append(PreciseProblem(unit.path, lead + result.error))
    files = link(results(), definitions, job.indexed)
    cache.prune(plan.units)
    inferred = sum(unit.inferred for unit in plan.units)
    notes = [f"{inferred:,} with inferred flags"] if inferred else []
    notes.append(f"{len(plan.units) - len(plan.missing):,} unchanged")
    return PassResult(files, f"libclang read {good:,} of {len(plan.units):,} units ({', '.join(notes)})", problems)


def _folder(job: PreciseJob) -> Path:
    return job.folder / "clang"


def _explain(error: BaseException) -> str:
    if isinstance(error, TimeoutError) or getattr(error, "exitcode", 0) == -signal.SIGPROF:
        return f"libclang did not finish within {limits.UNIT_SECONDS} seconds"
    return f"libclang failed: {error}"
