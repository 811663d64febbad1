"""A note on a symbol that an earlier release misread stays on its code."""

import pytest
from anchor_fixtures import document
from anchorline.anchors.commits import CommitChanges
from anchorline.anchors.finding import find
from anchorline.anchors.following import advance
from anchorline.anchors.matching import FilePair
from anchorline.anchors.model import Commit, Place, Shape, Trail, Version
from anchorline.anchors.verdicts import judge
from anchorline.core.code import SymbolKind

SOURCE = "class Pump {\n  int run(int speed);\n  COMPARE(==, EQUAL, speed)\n};\n"


def stored(text, name, qualified, kind):
    before, _, after = SOURCE.partition(text)
    line = before.count("\n") + 1
    return Version(
        Place(Shape.SYMBOL, "a.hpp", name, line, line, line, kind, qualified), text, before, after, text.index(name)
    )


@pytest.mark.parametrize(
    ("version", "state", "qualified"),
    [
        (stored("int run(int speed);", "run", "DECORATOR::Pump::run", SymbolKind.METHOD), "moved", "Pump::run"),
        (stored("COMPARE(==, EQUAL, speed)", "EQUAL", "Pump::EQUAL", SymbolKind.FIELD), "fresh", "Pump::EQUAL"),
    ],
)
def test_a_symbol_that_is_now_read_as_another_or_as_none_is_followed(version, state, qualified):
    def followed(text):
        change = FilePair(document("a.hpp", SOURCE), document("a.hpp", text))
        return advance(Trail(version), Commit("1"), CommitChanges([change])).trail

    lower = f"// Pumps.\n{SOURCE}"
    for trail in (followed(lower), find(Trail(version), [document("a.hpp", lower)])):
        assert judge(version, trail).state == state
        assert (trail.place.qualified, trail.place.line) == (qualified, version.place.line + 1)
    assert judge(version, followed(SOURCE.replace("speed)", "speed, int)"))).state == "changed"
    assert judge(version, followed("class Pump {\n};\n")).state == "gone"
