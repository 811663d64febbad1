"""Which compile database a repository uses: the last that it was given, else the one in its checkout."""

from __future__ import annotations

import shutil
from collections.abc import Collection
from pathlib import Path
from uuid import uuid4

from msgspec import Struct

from ..job import Job
from ..storage import load, read_given, save
from .build import Build, find_database
from .bundle import is_archive, unpack


class _Given(Struct):
    database: str
    folder: str
    uploaded: bool


def has_build(job: Job) -> bool:
    return (job.folder / "database").exists() or bool(job.checkout and find_database(job.checkout))


def chosen_build(job: Job, paths: Collection[str]) -> Build | None:
    given = load(job.folder / "database", _Given)
    if given and Path(given.database).is_file():
        return Build(Path(given.database), Path(given.folder), paths, uploaded=given.uploaded)
    if job.checkout and (found := find_database(job.checkout)):
        return Build(found, job.checkout, paths)
    return None


def choose_build(job: Job, file: Path, uploaded: bool) -> None:
    """A database on this machine is read again for every commit. One that is refused leaves the last in force."""
    content = read_given(file)
    unpacked = job.folder / "bundles" / uuid4().hex
    try:
        if uploaded or is_archive(content):
            given = _Given(str(unpack(content, unpacked)), str(unpacked), True)
        else:
            given = _Given(str(file), str(job.checkout or file.parent), False)
        Build(Path(given.database), Path(given.folder), job.objects.tree(job.commit), uploaded=given.uploaded)
    except BaseException:
        shutil.rmtree(unpacked, ignore_errors=True)
        raise
    save(job.folder / "database", given)
    for older in unpacked.parent.glob("*"):
        if older != unpacked:
            shutil.rmtree(older)
