"""Anchors that were stored while a Kotlin class with `by` on a line of its own was misparsed."""

from anchor_fixtures import document
from anchorline.anchors.commits import CommitChanges
from anchorline.anchors.finding import find
from anchorline.anchors.following import advance
from anchorline.anchors.matching import FilePair
from anchorline.anchors.model import Commit, Place, Shape, State, Trail, Version
from anchorline.anchors.verdicts import judge
from anchorline.core.code import SymbolKind

SOURCE = """
class Cache(inner: Store) : Store
    by inner {
    fun size() = 1
}
fun size() = 2
"""
PLACE = Place(
    Shape.SYMBOL, "a.kt", "size", qualified="size", kind=SymbolKind.FUNCTION, line=3, start_line=3, end_line=3
)
STORED = Version(PLACE, "fun size() = 1", "    ", "\n", len("fun "))


def follow(source):
    changes = CommitChanges([FilePair(document("a.kt", SOURCE), document("a.kt", source))])
    return advance(Trail(STORED), Commit("1"), changes).trail


def test_a_member_that_was_stored_without_its_class_is_followed():
    for trail in (follow(f"// A cache.{SOURCE}"), find(Trail(STORED), [document("a.kt", SOURCE)])):
        assert (judge(STORED, trail).state, trail.place.qualified) == (State.MOVED, "Cache.size")
    assert judge(STORED, follow(SOURCE.replace("= 1", "= 3"))).state is State.CHANGED
