"""Whether a change outside the anchored text bears on a note.

cases/bearing.txt holds files (`=== PATH ANCHORED`), edits to them (`--- OLD => NEW`), and notes. A note's mark is the
verdict: `!` contradicted, `+` raised, `-` at most a hint, `=` not even that. `?` pins a known miss and `~` a known
false alarm. The cases are model-labelled.
"""

import re
from pathlib import Path

import pytest
from anchorline.anchors.context.bearing import weigh
from anchorline.anchors.context.surroundings import surroundings_of
from anchorline.anchors.model import Concern, Dependency, Reliance
from anchorline.anchors.source_files import SourceFile
from anchorline.anchors.versions import unit_version
from anchorline.core.code import SymbolKind
from msgspec.structs import replace

ALLOWED = {
    "!": {Concern.CONTRADICTED},
    "+": {Concern.CONTRADICTED, Concern.AFFECTED},
    "-": {Concern.UNRELATED, None},
    "=": {None},
    "?": {Concern.UNRELATED},
    "~": {Concern.AFFECTED},
}


def read_cases(text):
    for scene in re.split(r"^=== ", text, flags=re.MULTILINE)[1:]:
        head, _, rest = scene.partition("\n")
        source, *edits = re.split(r"^--- ", rest, flags=re.MULTILINE)
        for edit in edits:
            change, *notes = edit.splitlines()
            old, new = (
                part.replace("\\n", "\n").replace("\\t", "\t") for part in re.split(" => ?", change, maxsplit=1)
            )
            assert old in source, change
            for note in notes:
                yield *head.split(), source, source.replace(old, new, 1), note[0], note[2:]


def dependencies(path, name, source):
    """Return the anchored version, with its surroundings and the definitions of its file that it uses."""
    file = SourceFile(path, source.encode())
    unit = file.by_qualified[name][0]
    found = surroundings_of(unit)
    others = {other.name: other for other in file.units if other is not unit and not other.members}
    for direct in sorted(others.keys() & unit.names()):
        found.append(Dependency(Reliance.USE, direct, unit_version(others[direct])))
        for further in (others.keys() & others[direct].names()) - set(unit.names()):
            if others[further].kind not in (SymbolKind.FUNCTION, SymbolKind.METHOD):
                found.append(Dependency(Reliance.USE, further, unit_version(others[further]), via=direct))
    return unit_version(unit), {(dependency.reliance, dependency.name): dependency for dependency in found}


def changes(path, name, old, new, note, renamed=()):
    (_, before), (anchored, after) = dependencies(path, name, old), dependencies(path, name, new)
    weighed = (weigh(note, anchored, before.get(key), after.get(key), renamed) for key in before | after)
    return [change for change in weighed if change]


def gravest(found):
    return next((concern for concern in Concern if any(change.concern is concern for change in found)), None)


CASES = list(read_cases((Path(__file__).parent / "cases" / "bearing.txt").read_text()))


@pytest.mark.parametrize(
    ("path", "name", "old", "new", "mark", "note"), CASES, ids=[f"{case[0]} {case[4]} {case[5]}" for case in CASES]
)
def test_a_change_is_raised_only_if_it_bears_on_the_note(path, name, old, new, mark, note):
    found = changes(path, name, old, new, note)
    assert gravest(found) in ALLOWED[mark], found


PAY = "LIMIT = 3\n\n\ndef charge(gateway):\n    for _ in range(LIMIT):\n        gateway.send()\n"


def test_a_change_comes_with_its_summary_its_lines_and_what_it_contradicts():
    (change,) = changes("pay.py", "charge", PAY, PAY.replace("3", "8"), "charge gives up after three attempts")
    assert change.summary == "it uses LIMIT, which has changed (pay.py)"
    assert change.excerpt == "--- a/pay.py\n+++ b/pay.py\n@@ -1,1 +1,1 @@\n-LIMIT = 3\n+LIMIT = 8\n"
    assert [str(found) for found in change.contradictions] == ["the note says three; the code now says 8"]


def test_a_lost_annotation_is_shown_alone():
    new = "class A {\n  void save() { db.put(); }\n}\n"
    (change,) = changes("A.java", "A.save", f"@Transactional\n{new}", new, "save runs in a transaction")
    assert [line for line in change.excerpt.splitlines()[2:] if line[0] in "+-"] == ["-@Transactional"]


def test_a_followed_rename_is_no_change():
    old = "class A(Store):\n    def f(self):\n        return 1\n"
    new = old.replace("Store", "Depot")
    assert gravest(changes("a.py", "A.f", old, new, "f is inherited from `Store`")) is Concern.CONTRADICTED
    assert changes("a.py", "A.f", old, new, "f is inherited from `Store`", {("Store", "Depot", "")}) == []


@pytest.mark.parametrize(
    ("was_own", "is_own", "expected"),
    [(True, True, None), (True, False, Concern.AFFECTED), (False, True, Concern.AFFECTED)],
)
def test_an_import_that_moves_within_the_project_is_no_change(was_own, is_own, expected):
    sides = []
    for module, in_project in (("a", was_own), ("b", is_own)):
        anchored, found = dependencies("c.py", "f", f"from {module} import g\ndef f():\n    return g()\n")
        sides.append(replace(found[Reliance.IMPORT, "g"], in_project=in_project))
    change = weigh("f returns quickly", anchored, *sides, ())
    assert (change and change.concern) is expected


def form(path, source):
    return Dependency(Reliance.DECLARATION, "open_db", unit_version(SourceFile(path, source.encode()).units[0]))


PROTOTYPE = "int open_db(int retries = 3);\n"
BODY = "int open_db(int retries) {\n  if (retries > 9) return -1;\n  return connect(retries);\n}\n"


@pytest.mark.parametrize(
    ("old", "new", "note", "expected"),
    [
        ("> 9", "> 20", "open_db refuses more than 9 retries", Concern.CONTRADICTED),
        ("connect(retries)", "pooled()", "open_db is slow", Concern.AFFECTED),
        ("  return c", '  log_debug("opening");\n  return c', "open_db refuses more than 9 retries", Concern.UNRELATED),
    ],
)
def test_a_prototypes_note_is_assessed_against_its_definition(old, new, note, expected):
    sides = form("db.cpp", BODY), form("db.cpp", BODY.replace(old, new))
    change = weigh(note, form("db.hpp", PROTOTYPE).version, *sides, ())
    assert (change.concern, change.summary) == (expected, "its definition has changed (db.cpp)")


@pytest.mark.parametrize(
    ("old", "new", "note", "expected"),
    [
        ("= 3", "= 5", "open_db retries 3 times by default", Concern.CONTRADICTED),
        ("= 3", "= 0", "open_db retries unless it is told not to", Concern.AFFECTED),
        ("int open", "extern int open", "open_db refuses more than 9 retries", Concern.UNRELATED),
    ],
)
def test_a_definitions_note_is_weighed_against_its_prototype(old, new, note, expected):
    sides = form("db.hpp", PROTOTYPE), form("db.hpp", PROTOTYPE.replace(old, new))
    change = weigh(note, form("db.cpp", BODY).version, *sides, ())
    assert (change.concern, change.summary) == (expected, "its declaration has changed (db.hpp)")


@pytest.mark.parametrize(("note", "bears"), [("charge gives up after 3 attempts", True), ("It sends first", False)])
def test_a_new_condition_on_a_constant_bears_on_the_notes_that_rest_on_it(note, bears):
    anchored, found = dependencies("pay.py", "charge", PAY.replace("    for", "    gateway.sends()\n    for"))
    condition = Dependency(Reliance.CONDITION, "", found[Reliance.USE, "LIMIT"].version, "DEBUG", via="LIMIT")
    change = weigh(note, anchored, None, condition, ())
    assert change.summary == "it uses LIMIT, which now exists only if DEBUG"
    assert (change.concern is Concern.AFFECTED) == bears
