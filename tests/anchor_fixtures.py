"""Follows and judges code across commits that exist only as dictionaries of text."""

from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from anchorline.anchors.commits import CommitChanges
from anchorline.anchors.following import advance
from anchorline.anchors.matching import FilePair
from anchorline.anchors.model import Commit, Shape, Target, Trail, Verdict
from anchorline.anchors.source_files import SourceFile
from anchorline.anchors.verdicts import judge
from anchorline.anchors.versions import capture


class Story(NamedTuple):
    verdict: Verdict
    trail: Trail
    steps: list

    def __str__(self):
        """Such as `moved a.py:deliver`, or `gone` and where its code went."""
        places = [self.trail.place] if self.trail.place else sorted(self.trail.candidates, key=str)
        return " ".join([self.verdict.state, *map(str, places)])


def document(path, text):
    return SourceFile(path, dedent(text).lstrip("\n").encode(), str(hash(text)))


def tell(anchor, *commits, note=""):
    """`anchor` is a `Target` or `path:qualified`. Each commit lists all files."""
    return tell_all([anchor], *commits, note=note)[0]


def tell_all(anchors, *commits, note=""):
    trees = [{path: document(path, text) for path, text in files.items()} for files in commits]
    history = [
        CommitChanges([FilePair(old.get(path), new.get(path)) for path in sorted(old | new) if _differ(old, new, path)])
        for old, new in pairwise(trees)
    ]
    stories = []
    for anchor in anchors:
        target = (
            anchor
            if isinstance(anchor, Target)
            else Target(Shape.SYMBOL, anchor.split(":")[0], qualified=anchor.partition(":")[2])
        )
        vouched = capture(trees[0][target.path], target)
        trail, steps = Trail(vouched), []
        for number, changes in enumerate(history, 1):
            followed = advance(trail, Commit(str(number)), changes)
            trail = followed.trail
            steps += followed.steps
        stories.append(Story(judge(vouched, trail, note), trail, steps))
    return stories


def _differ(old, new, path):
    return path not in old or path not in new or old[path].blob != new[path].blob
