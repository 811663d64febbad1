"""Running pyrefly, when it is installed, for a SCIP index of a commit's Python files."""

from __future__ import annotations

import posixpath
import subprocess
from collections import Counter
from collections.abc import Collection
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from ....core import limits
from ....core.errors import InvalidInput, Unavailable
from ...linking.layout import folders_above
from ...version import precise_version
from ..layout import LaidOutTree, lay_out, tracked_files
from ..records import PassResult, PreciseFile, PreciseJob
from ..storage import digest, load, save
from .convert import convert
from .wire import read_index

_SUFFIXES = (".py", ".pyi")
# With a configuration of ours it ignores the project's, which could name an interpreter or a command to run.
_OPTIONS = (
    "--skip-interpreter-query",
    "--disable-search-path-heuristics=true",
    "--disable-project-excludes-heuristics=true",
    "--use-ignore-files=false",
    "--check-unannotated-defs=true",
    "--infer-return-types=checked",
    "--output-format=omit-errors",
    "--progress-bar=no",
)


def has_python(job: PreciseJob) -> bool:
    return any(path.endswith(_SUFFIXES) for path in job.indexed)


def run_pyrefly(job: PreciseJob) -> PassResult:
    if _program() is None:
        return PassResult({}, "pyrefly is not installed, so Python keeps its fast edges", [])
    folder = job.folder / "pyrefly"
    tracked = tracked_files(job.objects, job.objects.tree(job.commit))
    layout = lay_out(folder, {path: tracked[path] for path in job.indexed if path.endswith(_SUFFIXES)})
    stamp = digest((precise_version(), distribution("pyrefly").version, layout.digest()))
    last_stamp, files = load(folder / "calls", tuple[str, dict[str, PreciseFile]]) or ("", {})
    if last_stamp != stamp:
        files = convert(job, read_index(_index(folder, layout))._replace(project_root="")).files
        save(folder / "calls", (stamp, files))
    return PassResult(files, f"pyrefly read {len(files):,} of {len(layout.stamps):,} files", [])


def _index(folder: Path, layout: LaidOutTree) -> bytes:
    settings, output = layout.root / "pyrefly.toml", folder.resolve() / "index.scip"
    settings.touch()
    output.unlink(missing_ok=True)
    roots = (f"--search-path={layout.root / root}" for root in _source_roots(layout.stamps))
    command = [str(_program()), "check", f"--config={settings}", *_OPTIONS, *roots, f"--report-scip={output}"]
    try:
        done = subprocess.run(
            command,
            cwd=layout.root,
            env={"PATH": str(folder / "nothing")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limits.INDEXER_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"pyrefly did not finish within {limits.INDEXER_SECONDS} seconds.") from None
    if not output.exists():
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InvalidInput(f"pyrefly wrote no index: {said or f'exit status {done.returncode}'}")
    return output.read_bytes()


def _source_roots(paths: Collection[str]) -> list[str]:
    """Return each folder that holds a package without being in one, the deepest first, as those name the modules."""
    packages = {posixpath.dirname(path) for path in paths if posixpath.basename(path).startswith("__init__.")} - {""}
    tops = [posixpath.split(package) for package in packages if packages.isdisjoint(folders_above(package))]
    # Pyrefly would take two packages of one name for the same.
    namesakes = Counter(name for _, name in tops)
    return sorted({"", *(root for root, name in tops if namesakes[name] == 1)}, key=lambda root: (-len(root), root))


def _program() -> Path | None:
    """Return the pyrefly that is installed beside us, which need not be on PATH."""
    try:
        files = distribution("pyrefly").files or ()
    except PackageNotFoundError:
        return None
    return next((Path(file.locate()) for file in files if file.name == "pyrefly"), None)
