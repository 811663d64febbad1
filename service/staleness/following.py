"""Capturing, following and judging anchored code in a git repository. All parsing happens in child processes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ...anchors.model import Followed, Place, State, Step, Target, Trail, Verdict, Version
from ...core.errors import AnchorlineError, Unavailable
from ...indexer.git.objects import GitObjects
from ...indexer.pool import PROCESS_LOST, Pool
from . import following_tasks as tasks
from .ancestry import Hop

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_WORTH_A_PROCESS = 50
# Few of the anchors in a touched file need parsing, but nearly all of those that are judged do.
_FEWEST_JUDGED_APART = 4


def capture(pool: Pool, objects: GitObjects, commit: str, targets: Sequence[Target]) -> list[Version]:
    """Return the code of each target at `commit`."""
    return by_file(pool, tasks.Files(objects), tasks.capture, commit, targets, [target.path for target in targets])


def locate(pool: Pool, objects: GitObjects, commit: str, targets: Sequence[Target]) -> list[Place | AnchorlineError]:
    """Return the place of each target at `commit`, or the error that capturing it would raise."""
    return by_file(pool, tasks.Files(objects), tasks.locate, commit, targets, [target.path for target in targets])


def locate_stated(pool: Pool, objects: GitObjects, commit: str, paths: list[str], text: str) -> list[list[Place]]:
    """Return the keys whose name and value `text` gives, for each of some readable configuration files."""
    return by_file(pool, tasks.Files(objects), tasks.locate_stated, commit, [(path, text) for path in paths], paths)


def follow(
    pool: Pool, objects: GitObjects, hops: Sequence[Hop], trails: Sequence[Trail], cache: Path | None = None
) -> list[Followed]:
    """Follow the trails through the hops. Only trails whose last path is among the hops' paths need be given."""
    return by_file(pool, tasks.Files(objects, cache), tasks.follow, hops, trails, _paths(trails))


def find(pool: Pool, objects: GitObjects, commit: str, trails: Sequence[Trail]) -> list[Trail]:
    """Look for each trail's code in a commit that no route leads to."""
    return by_file(pool, tasks.Files(objects), tasks.find, commit, trails, _paths(trails))


def judge(pool: Pool, cases: Sequence[tuple[Version, Trail, str]], objects: GitObjects | None = None) -> list[Verdict]:
    """Return a verdict for each case: the version that was vouched for, today's trail, and the note's text.

    Without `objects`, a note that names something in a folder's code is affected by any change in the folder.
    """
    size = max(-(-len(cases) // pool.size), _FEWEST_JUDGED_APART)
    futures = [pool.submit(tasks.judge, cases[start : start + size], objects) for start in range(0, len(cases), size)]
    try:
        return [verdict for future in futures for verdict in future.result()]
    except PROCESS_LOST:
        if len(cases) == 1:
            return [Verdict(State.UNSURE)]
        return judge(pool, cases[: len(cases) // 2], objects) + judge(pool, cases[len(cases) // 2 :], objects)


def trace_back(pool: Pool, objects: GitObjects, commit: str, place: Place, most: int) -> list[Step]:
    """Return what commits did to a definition or a file, newest first."""
    try:
        return pool.submit(tasks.trace_back, tasks.Files(objects, settings_of=commit), commit, place, most).result()
    except PROCESS_LOST:
        raise Unavailable(f"A parser crashed on an earlier version of {place.path}.", "Try a lower --limit.") from None


def _paths(trails: Sequence[Trail]) -> list[str]:
    return [trail.version.place.path for trail in trails]


def by_file(
    pool: Pool,
    files: tasks.Files,
    task: Callable[[tasks.Files, Any, Sequence[Item]], list[Result]],
    where: str | Sequence[Hop],
    items: Sequence[Item],
    paths: list[str],
) -> list[Result]:
    """Run `task` on the items in batches sorted by path, and return its results in the items' order.

    If a process dies, each file is parsed alone, and the task runs again without those that kill a process.
    """
    files = replace(
        files, settings_of=where if isinstance(where, str) else "".join(hop.commit.id for hop in where[-1:])
    )
    order = sorted(range(len(items)), key=paths.__getitem__)
    size = max(-(-len(items) // pool.size), _FEWEST_WORTH_A_PROCESS)
    batches = [[items[index] for index in order[start : start + size]] for start in range(0, len(items), size)]

    def run(files: tasks.Files) -> list[Result]:
        futures = [pool.submit(tasks.run, task, files, where, batch) for batch in batches]
        results = dict(zip(order, (result for future in futures for result in future.result()), strict=True))
        return [results[index] for index in range(len(items))]

    try:
        return run(files)
    except PROCESS_LOST:
        if isinstance(where, str):
            suspects = tasks.blobs_at(files.objects, where, paths)
        else:
            suspects = {side for hop in where for change in hop.changes for side in change.sides}
        probes = {pool.submit(tasks.probe, replace(files, cache=None), *file): file[1] for file in suspects}
        unparsable = frozenset(blob for future, blob in probes.items() if isinstance(future.exception(), PROCESS_LOST))
    try:
        return run(replace(files, unparsable=unparsable))
    except PROCESS_LOST:
        raise Unavailable("A process died while following code, perhaps for want of memory.", "Try again.") from None
