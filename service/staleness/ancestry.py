"""What following asks of git: a commit's files, ancestors and route to another. A dropped commit is no error."""

from __future__ import annotations

import re
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ...anchors.model import ROOT, Commit
from ...anchors.parts.folders import with_folders
from ...core import limits
from ...core.errors import GitError
from ...graph.store.view import GraphView
from ...indexer.git.command import as_lines, run_git
from ...indexer.git.gitmodules import GITMODULES
from ...indexer.git.objects import SUBMODULE, GitObjects

# Looking up a path costs git about as much as listing fifty.
_PATHS_LOOKED_UP = 500
# Spelled out, so that no setting of the user's changes the output.
_RAW = (
    "--raw",
    "-z",
    "--no-abbrev",
    "-M",
    f"-l{limits.RENAMED_FILES}",
    "--no-ext-diff",
    "--no-relative",
    "--ignore-submodules=none",
)
_LOG = ("log", "--no-show-signature", "--encoding=UTF-8", "--format=%x01%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s")
_HEADER_FIELDS = 6
# These keep a pattern of changed lines well within what one argument may hold.
_PICKED_LINES = 200
_PICKED_CHARS = 120
_SPECIAL = re.compile(r"[.\[\\*+?{|^$()]")


class Tree:
    """The files of one commit, read from its graph if that is at hand, and else from git."""

    def __init__(self, objects: GitObjects, commit: str, graph: GraphView | None = None) -> None:
        self.objects = objects
        self.commit = commit
        self.graph = graph
        self._known: dict[str, str] = {}
        self._expanded = commit
        """The commit with its submodules, as it was when `_known` was filled."""

    def blobs(self, paths: Collection[str]) -> dict[str, str]:
        """Return the blob of each of `paths` that exists. For a folder's path, that is its tree."""
        if (expanded := self.objects.expanded(self.commit)) != self._expanded:
            self._known, self._expanded = {}, expanded
        folders = [path for path in paths if path.endswith("/") and path not in self._known]
        submodules = self.objects.submodules(self.commit) if folders else ()
        # A folder of the host's own does not hold its submodules' files.
        roots = (expanded if any(found.holds(path) for found in submodules) else self.commit for path in folders)
        names = [f"{root}:{path.removeprefix(ROOT)}" for root, path in zip(roots, folders, strict=True)]
        self._known |= zip(folders, _ids(self.objects, names), strict=True)
        if self.graph:
            trees = {path: tree for path in paths if (tree := self._known.get(path))} if self._known else {}
            return trees | {path: file.blob for path in paths if (file := self.graph.file(path))}
        unknown = [path for path in paths if path not in self._known]
        if len(unknown) > _PATHS_LOOKED_UP and self.objects.find_commit(self.commit):
            entries = self.objects.tree(self.commit)
            self._known |= {path: entries[path].blob if path in entries else "" for path in unknown}
        elif unknown:
            self._known |= zip(unknown, _ids(self.objects, [f"{expanded}:{path}" for path in unknown]), strict=True)
        return {path: blob for path in paths if (blob := self._known[path])}


class FileChange(NamedTuple):
    """One file's change. The path and blob of a side are empty where the file does not exist."""

    old_path: str
    old_blob: str
    new_path: str
    new_blob: str

    @property
    def sides(self) -> list[tuple[str, str]]:
        """The path and blob of each side on which the file exists."""
        return [side for side in (self[:2], self[2:]) if side[0]]


class Hop(Struct, frozen=True):
    """One step of a route: a commit, and the files that it changes."""

    commit: Commit
    changes: tuple[FileChange, ...]
    parents: tuple[str, ...] = ()
    resumable: bool = True
    """Whether all files are as `commit` has them after this hop. Inside a merged branch they are not."""
    is_commit: bool = True
    """False for a leap, whose `parents` is where it starts and need not be in its history."""
    others: tuple[str, ...] = ()
    """Submodules that changed, and files that changed only their mode. They give their folders a new tree."""
    moves_pins: bool = False
    """Whether it adds or removes a submodule, or gives one another commit or address."""
    submodules: tuple[str, ...] = ()
    """If it does, the folders of the submodules before and after it."""
    own_changes: tuple[FileChange, ...] = ()
    """If it does, the changes to the host's own tree. `changes` then has those inside submodules too."""
    revealed: tuple[str, ...] = ()
    """The folders of the submodules that can be read after it, and could not be before."""

    @property
    def paths(self) -> set[str]:
        """The files that it changes, and their folders."""
        files = {path for change in (*self.changes, *self.own_changes) for path, _ in change.sides}
        return with_folders(files) | with_folders(self.others).difference(self.others)

    def changes_to_folder(self, folder: str) -> tuple[FileChange, ...]:
        """Return the changes as an anchor on `folder` sees them. Only one inside a submodule takes in its files."""
        return self.own_changes if self.submodules and not folder.startswith(self.submodules) else self.changes


def merge_base(objects: GitObjects, first: str, second: str) -> str | None:
    if first == second:
        return first
    return run_git(objects.folder, ["merge-base", first, second], accept=(0, 1, 128)).decode().strip() or None


def in_history(objects: GitObjects, commits: Iterable[str], head: str) -> set[str]:
    """Return the commits that are `head` or one of its ancestors."""
    wanted = set(commits)
    others = list(wanted - {head})
    head_id, *found = _ids(objects, [head, *others]) if others else [head]
    held = set(filter(None, found)) if head_id else set()
    if held:
        held -= set(objects.run("rev-list", "--stdin", stdin=as_lines([*held, f"^{head}"])).decode().split())
    return held | (wanted & {head})


def commits_between(objects: GitObjects, start: str, end: str) -> list[str]:
    """Return the commits that `end` has and `start` lacks, on either side of a merge."""
    return objects.run("rev-list", end, f"^{start}", "--").decode().split()


def is_shallow(objects: GitObjects) -> bool:
    return objects.run("rev-parse", "--is-shallow-repository").startswith(b"true")


def route(objects: GitObjects, start: str, end: str) -> list[Hop] | None:
    """Return the hops from `start` to `end`, oldest first, or None if the repository no longer holds `start`."""
    hops = _own_route(objects.own, start, end)
    return hops and _with_submodules(objects, hops, start, end)


def _own_route(objects: GitObjects, start: str, end: str) -> list[Hop] | None:
    if start == end:
        return []
    try:
        log = _with_renames(objects, *_LOG, *_RAW, "--root", "--diff-merges=first-parent", end, f"^{start}", "--")
    except GitError:
        if objects.find_commit(start) is None:
            return None
        raise
    hops = {hop.commit.id: hop for hop in _read_log(log)}
    line = _first_parents(hops, end)
    if not line:
        return [hop_between(objects, start, end)]
    if line[0].parents[:1] == (start,):
        return list(_with_branches(hops, line, line))
    # `start` is on a branch that was merged or rewritten. One hop leads from there to this line of commits.
    landing = _merge_of(hops, line, start)
    return [hop_between(objects, start, line[landing].commit.id), *_with_branches(hops, line[landing + 1 :], line)]


def descends(hops: Sequence[Hop] | None, start: str) -> bool:
    """Return whether the route shows that its end descends from `start`. False if it does not tell."""
    return any(hop.parents[:1] == (start,) and hop.is_commit for hop in hops or ())


def hop_between(objects: GitObjects, start: str, end: str) -> Hop:
    """Return one hop that leads straight from `start` to `end`."""
    hop = describe(objects, end)
    rows = _diff(objects, start, end)
    hop = _with_changes(replace(hop, parents=(start,), is_commit=False), rows, 0)[0]
    return _with_submodules(objects, [hop], start, end)[0]


def unavailable_in(objects: GitObjects, commit: str) -> tuple[str, ...]:
    """Return the folders of the commit's submodules that cannot be had, each with a slash at its end."""
    return tuple(f"{found.folder}/" for found in objects.submodules(commit) if not found.available)


def _with_submodules(objects: GitObjects, hops: list[Hop], start: str, end: str) -> list[Hop]:
    """Give the hops that move pins the changes inside those submodules.

    Nothing is known of a submodule that cannot be had. So a pin that cannot be had is passed over, and the next that
    can is compared with the last that could. One that cannot be had at `end` is not followed at all.
    """
    if not any(hop.moves_pins for hop in hops):
        return hops
    hidden, last, result = unavailable_in(objects, end), start, []
    for hop in hops:
        if hop.moves_pins and all(folder.startswith(hidden) for folder in unavailable_in(objects, hop.commit.id)):
            result.append(_across_pins(objects, hop, last, hidden))
            last = hop.commit.id
        else:
            result.append(hop)
    # A review may be saved only where the files of submodules are as the commit has them.
    return [replace(hop, resumable=False) for hop in result]


def _across_pins(objects: GitObjects, hop: Hop, last: str, hidden: tuple[str, ...]) -> Hop:
    """Return the hop with what changed in submodules since the commit `last`, apart from the `hidden` ones."""
    commit = hop.commit.id
    if not (folders := tuple({f"{found.folder}/" for side in (last, commit) for found in objects.submodules(side)})):
        return hop
    rows = _diff(objects, objects.expanded(last), objects.expanded(commit))
    # Git pairs a file that moved into or out of a submodule only in this diff.
    whole = _with_changes(hop, rows, 0)[0].changes
    inside = [change for change in whole if any(path.startswith(folders) for path, _ in change.sides)]
    paired = {path for change in inside for path, _ in change.sides}
    own = [c for c in hop.changes if not any(path in paired or path.startswith(folders) for path, _ in c.sides)]
    inside = [change for change in inside if not change.old_path.startswith(hidden)]
    revealed = tuple(folder for folder in unavailable_in(objects, last) if not folder.startswith(hidden))
    return replace(hop, changes=(*own, *inside), own_changes=hop.changes, submodules=folders, revealed=revealed)


def changes_between(objects: GitObjects, start: str, end: str) -> list[FileChange] | None:
    """Return the files that differ between two commits, with no renames. None if the repository lacks `start`."""
    if start == end or not start:
        return [] if start else None
    try:
        listing = objects.run("diff-tree", "-r", *_RAW, "--no-renames", *map(objects.expanded, (start, end)), "--")
    except GitError:
        if objects.find_commit(start) is None:
            return None
        raise
    rows = listing.decode(errors="surrogateescape").split("\0")
    return list(_with_changes(Hop(Commit(end), ()), rows, 0)[0].changes)


def commits_touching(objects: GitObjects, start: str, end: str, path: str, diff: str) -> list[Commit]:
    """Return the commits after `start`, oldest first, that added a line of `diff` to the file or took one out.

    Without any such line to look for, return all that changed the file.
    """
    rows = [row for row in diff.split("\n") if not row.startswith(("--- a/", "+++ b/", "@@"))]
    rows = [row for row in rows if row[:1] in ("+", "-")] or rows
    lines = {row[1:].strip()[:_PICKED_CHARS] for row in rows if re.search(r"\w", row)}
    # The file may be in another encoding, so all but printable ASCII matches anything.
    pattern = "|".join(re.sub(r"[^ -~]+", ".*", _SPECIAL.sub(r"\\\g<0>", line)) for line in sorted(lines))
    picking = [f"-G{pattern}", "--no-textconv"] if 0 < len(lines) <= _PICKED_LINES else []
    revisions = ["--ignore-missing", end, f"^{start}"]
    if (tracked := tracked_path(objects, end, path)) != path:
        path, picking = tracked, []
    if picking and objects.is_partial:
        changed = _read_log(objects.run("--literal-pathspecs", *_LOG, *_RAW, "--no-renames", *revisions, "--", path))
        objects.prefetch(blob for hop in changed for change in hop.changes for _, blob in change.sides)
    log = objects.run("--literal-pathspecs", *_LOG, "-z", "--no-patch", *picking, *revisions, "--", path)
    return [hop.commit for hop in _read_log(log)][::-1]


def hops_touching(objects: GitObjects, commit: str, path: str, most: int) -> Iterator[Hop]:
    """Yield the newest commits that changed a file, each with all its changes and no renames. No blob is read."""
    options = ("--no-renames", "--root", "--full-diff", f"--max-count={most}")
    return _read_log(objects.run("--literal-pathspecs", *_LOG, *_RAW, *options, commit, "--", path))


def tracked_path(objects: GitObjects, commit: str, path: str) -> str:
    """Return the path in the host's own history under which a file changes: its submodule's, if it is in one."""
    return next((found.folder for found in objects.submodules(commit) if found.holds(path)), path)


def files_with(objects: GitObjects, commit: str, words: Iterable[str], among: Sequence[str] = ()) -> list[str]:
    """Return the commit's files that hold all the words. With `among`, only those are searched."""
    if objects.is_partial:  # Git would pass over the files that it lacks.
        chosen = tuple(f"{path.removesuffix('/')}/" for path in among) or ("",)
        entries = objects.tree(commit).items()
        objects.prefetch(entry.blob for path, entry in entries if entry.is_file and f"{path}/".startswith(chosen))
    patterns = [argument for word in words for argument in ("-e", word)]
    arguments = ["--literal-pathspecs", "grep", "--no-color", "--full-name", "-lzIFw", "--all-match", *patterns]
    found = run_git(objects.folder, [*arguments, objects.expanded(commit), "--", *among], accept=(0, 1))
    return [row.partition(":")[2] for row in found.decode(errors="surrogateescape").split("\0")[:-1]]


def describe(objects: GitObjects, commit: str) -> Hop:
    """Return a hop with the commit and its parents, and no changes."""
    return next(_read_log(objects.run(*_LOG, "-z", "-1", commit, "--")))


def _ids(objects: GitObjects, names: list[str]) -> list[str]:
    """Return the id of each named object, or an empty string if the repository lacks it."""
    return [found for _, found in objects.look_up(names)]


def _diff(objects: GitObjects, start: str, end: str) -> list[str]:
    return (
        _with_renames(objects, "diff-tree", "-r", *_RAW, start, end, "--").decode(errors="surrogateescape").split("\0")
    )


def _with_renames(objects: GitObjects, *arguments: str) -> bytes:
    """Run a `log` or a `diff-tree`. A partial mirror first gets the files that git compares to find renames."""
    if objects.is_partial:
        exact = objects.run(*("--no-renames" if argument == "-M" else argument for argument in arguments))
        rows = exact.decode(errors="surrogateescape").split("\0")
        hops = _read_log(exact) if arguments[0] == "log" else [_with_changes(Hop(Commit(""), ()), rows, 0)[0]]
        objects.prefetch(blob for hop in hops for blob in _rename_candidates(hop))
    return objects.run(*arguments)


def _rename_candidates(hop: Hop) -> set[str]:
    deleted = {change.old_blob for change in hop.changes if not change.new_path}
    added = {change.new_blob for change in hop.changes if not change.old_path}
    return deleted | added if deleted and added and deleted != added else set()


def _first_parents(hops: dict[str, Hop], commit: str, known: Container[str] = ()) -> list[Hop]:
    """Return the line of first parents that leads to `commit`, oldest first, back to one that is `known`."""
    line = []
    while commit in hops and commit not in known:
        line.append(hops[commit])
        commit = next(iter(hops[commit].parents), "")
    return line[::-1]


def _merge_of(hops: dict[str, Hop], line: Sequence[Hop], commit: str) -> int:
    """Return the index of the first hop in `line` that descends from `commit`, or else of the last."""
    seen: set[str] = set()
    for index, hop in enumerate(line):
        pending = [hop.commit.id]
        while pending:
            if (reached := pending.pop()) not in seen:
                seen.add(reached)
                pending += hops[reached].parents if reached in hops else ()
        if commit in seen:
            return index
    return len(line) - 1


def _with_branches(hops: dict[str, Hop], wanted: Sequence[Hop], line: Sequence[Hop]) -> Iterator[Hop]:
    """Yield the hops, replacing a merge by its branch's smaller commits if it changed just what they did."""
    known = {hop.commit.id for hop in line}
    for hop in wanted:
        branch = _first_parents(hops, hop.parents[1], known) if len(hop.parents) == 2 else []
        if branch and not any(side.moves_pins for side in (hop, *branch)) and _net_effect(branch) == _net_effect([hop]):
            yield from (replace(side, resumable=False) for side in branch)
            yield replace(hop, changes=())
        else:
            yield hop


def _net_effect(hops: Iterable[Hop]) -> dict[str, tuple[str, str]]:
    """Return each path's blob before and after the hops, even if it ends as it began."""
    effect: dict[str, tuple[str, str]] = {}
    for hop in hops:
        for change in hop.changes:
            effect[change.old_path] = effect.get(change.old_path, (change.old_blob,))[0], ""
        for change in hop.changes:
            effect[change.new_path] = effect.get(change.new_path, ("",))[0], change.new_blob
    return {path: blobs for path, blobs in effect.items() if path and any(blobs)}


def _read_log(output: bytes) -> Iterator[Hop]:
    rows = output.decode(errors="surrogateescape").split("\0")
    index = 0
    while index + _HEADER_FIELDS <= len(rows):
        header = (row.encode(errors="replace").decode() for row in rows[index : index + _HEADER_FIELDS])
        commit, parents, author, email, at, subject = header
        described = Commit(commit.lstrip("\n\x01"), author, email, at, subject)
        hop, index = _with_changes(Hop(described, (), tuple(parents.split())), rows, index + _HEADER_FIELDS)
        yield hop


def _with_changes(hop: Hop, rows: list[str], index: int) -> tuple[Hop, int]:
    """Return the hop with the changes that start at a row of git's output, and the index of the row after them."""
    changes, others, moves_pins = [], [], False
    while index < len(rows) and (row := rows[index].lstrip("\n")).startswith(":"):
        old_mode, new_mode, old_blob, new_blob, status = row[1:].split()
        old_path = rows[index + 1]
        moves_pins |= SUBMODULE in (old_mode, new_mode) or old_path == GITMODULES
        index += 3 if status[0] in "RC" else 2
        old = (old_path, old_blob) if old_mode not in ("000000", SUBMODULE) else ("", "")
        new = (rows[index - 1], new_blob) if new_mode not in ("000000", SUBMODULE) else ("", "")
        if old != new:
            changes.append(FileChange(*old, *new))
        else:
            others += (old_path, rows[index - 1])
    return replace(hop, changes=tuple(changes), others=tuple(others), moves_pins=moves_pins), index
