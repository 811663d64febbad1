"""The fixes for renames, as suggestions on the lines of a pull request's diff."""

from __future__ import annotations

import hashlib
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from ...anchors.documents.reading import is_document
from ...core import limits
from ...indexer.git.objects import GitObjects, changed_paths
from ...indexer.text import clean_text
from ...service.documents.lines import OutdatedLine
from ...service.staleness.ancestry import FileChange, hop_between
from ..forges.client import ForgeClient, LineInDiff, PullRequest, Rejected
from .comment import what_was_found
from .markdown import suggestion

_MARKER = "<!-- anchorline:fix "
"""How any release finds its suggestions, so it must never change."""
_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_DIFF_OPTIONS = ("--no-ext-diff", "--no-color", "--text", "-U3", "--inter-hunk-context=0", "--diff-algorithm=myers")


def post_suggestions(
    forge: ForgeClient, objects: GitObjects, pull: PullRequest, base: str, lines: Sequence[OutdatedLine]
) -> None:
    """Add the suggestions that are missing, and delete those that no longer apply unless someone has replied.

    The forge is asked each time what is there, so a lost reply or a restored database adds no second one.
    """
    # No forge takes a comment on a file that the pull request leaves alone.
    if not (forge.suggestion_language and any(map(is_document, changed_paths(objects, base, pull.head)))):
        return
    missing, standing = dict(_suggestions(forge, objects, base, pull.head, lines)), 0
    for thread in sorted(forge.own_threads(pull.number)):
        marker = "".join(thread.body.splitlines()[:1])
        if missing.pop(marker, None):
            standing += 1
        elif marker.startswith(_MARKER) and not thread.has_replies:
            forge.delete_thread(pull.number, thread.id)
    for marker, (place, body) in islice(missing.items(), max(limits.SUGGESTIONS - standing, 0)):
        with suppress(Rejected):  # The forge's diff may differ from ours. The comment has the fix too.
            forge.add_thread(pull, place, f"{marker}\n{body}")


def _suggestions(
    forge: ForgeClient, objects: GitObjects, base: str, head: str, lines: Sequence[OutdatedLine]
) -> Iterator[tuple[str, tuple[LineInDiff, str]]]:
    """Yield the marker, the place and the text of each suggestion that the forge can take."""
    fixable: dict[str, list[OutdatedLine]] = defaultdict(list)
    for line in lines:
        # An example would no longer run if only its import were renamed.
        is_whole_fix = line.fixed and not any(finding.uses for finding in line.findings)
        # A comment outlives the commit that leaked a secret, and is sent by mail.
        if is_whole_fix and line.masked(line.fixed) == line.fixed:
            fixable[line.path].append(line)
    for change in hop_between(objects, base, head).changes if fixable else ():
        if change.new_path not in fixable or change.old_blob == change.new_blob:
            continue
        content = objects.blob(change.new_blob)
        # A suggestion could spoil another encoding, or other line ends.
        if clean_text(content).encode() != content or not change.new_path.isprintable():
            continue
        diff = _Diff(objects, change)
        copies, passed = Counter(line.text for line in fixable[change.new_path]), Counter[str]()
        for line in fixable[change.new_path]:
            passed[line.text] += 1
            block = suggestion(forge.suggestion_language, line.fixed)
            if block and (diff.shows(line.line) or forge.comments_outside_hunks):
                # A push moves lines, so a line is known by its text, and by its rank among those that read the same.
                identity = ascii((line.path, line.text, line.fixed, passed[line.text], copies[line.text]))
                marker = f"{_MARKER}{hashlib.sha256(identity.encode()).hexdigest()[:16]} -->"
                place = LineInDiff(line.path, line.line, change.old_path or line.path, diff.old_line(line.line))
                yield marker, (place, f"{what_was_found(line)}\n\n{block}")


class _Diff:
    """One file's diff, with the three lines of context that forges show."""

    def __init__(self, objects: GitObjects, change: FileChange) -> None:
        self._is_new = not change.old_blob
        self._old_lines: dict[int, int | None] = {}
        patch = b"" if self._is_new else objects.run("diff", *_DIFF_OPTIONS, change.old_blob, change.new_blob)
        old = new = 0
        for row in patch.decode(errors="replace").split("\n"):
            if hunk := _HUNK.match(row):
                old, new = int(hunk[1]), int(hunk[2])
            elif new and row.startswith((" ", "+", "-")):
                if row[0] != "-":
                    self._old_lines[new] = old if row[0] == " " else None
                old, new = old + (row[0] != "+"), new + (row[0] != "-")
        self._kept = [(new, old) for new, old in self._old_lines.items() if old]

    def shows(self, line: int) -> bool:
        return self._is_new or line in self._old_lines

    def old_line(self, line: int) -> int | None:
        """Return the number that a line had before, or None if it was added."""
        if self.shows(line):
            return self._old_lines.get(line)
        # A line between hunks has moved as far as the last line of context above it.
        above = bisect_left(self._kept, (line, 0))
        new, old = self._kept[above - 1] if above else (0, 0)
        return line + old - new
