"""Comparing the code that someone vouched for with today's."""

from __future__ import annotations

from collections.abc import Iterable

from ..core.code import SymbolKind
from .code import NAME, Code, Renamings, same_code
from .concern.assessment import Assessment, assess
from .diffs import diff_of, excerpt_of
from .members import compared_parts
from .model import Concern, Grade, Rename, Shape, State, Trail, Verdict, Version
from .parts.folder_verdicts import TextReader, judge_folder
from .parts.verdicts import judge_configuration, judge_part
from .parts.versions import PART_SHAPES
from .renamed import named_by, renamed_in
from .similarity import Profile, is_rewrite
from .source_files import CONTAINER_KINDS
from .versions import code_of, comparable, unit_of


def judge(vouched: Version, trail: Trail, text: str = "", read: TextReader = lambda _: None) -> Verdict:
    """Return the verdict on `vouched`, given where its trail has led.

    `text` is the note's. It picks the members that count in a class and the renames that count, and decides the
    concern. Without it, only the code is compared. `read` gives the text of a folder's files.
    """
    if trail.lost:
        return Verdict(trail.lost)
    today = comparable(vouched, trail.version)
    before, after = vouched.place, today.place
    moved = before.path != after.path or before.qualified != after.qualified
    unchanged = Verdict(State.MOVED if moved else State.FRESH)
    if before.shape in PART_SHAPES:
        return judge_part(vouched, today, text) or unchanged
    if before.shape is Shape.FOLDER:
        return judge_folder(vouched, today, text, read) or unchanged
    if vouched.blob or today.blob:
        return (
            unchanged if vouched.blob == today.blob else Verdict(State.CHANGED, Grade.REWRITE, concern=Concern.AFFECTED)
        )
    if vouched.source == today.source and (before.shape is not Shape.LINES or vouched.before == today.before):
        return unchanged
    own = [Rename(before.name, after.name)] if before.kind in CONTAINER_KINDS else []
    allowed = renamings([*trail.renames, *own])
    compared = _compared_parts(vouched, today, text, allowed)
    parts = [pair for pair in compared if not same_code(*pair, allowed)]
    # A new name for the anchored code, or for what holds it, is a move.
    own_names = NAME.findall(before.qualified)
    renamed = (name for pair in compared for name in renamed_in(*pair, allowed) if name.old not in own_names)
    outdated = named_by(text, renamed) if text else []
    if not (parts or outdated):
        return unchanged
    if before.shape is Shape.FILE and (verdict := judge_configuration(vouched, today, text)):
        return verdict
    grade = _grade(*parts[0], before.kind, allowed) if parts else Grade.CONTEXT
    assessed = assess(text, vouched, today, parts, allowed) if parts else Assessment(Concern.UNRELATED)
    if outdated and assessed.concern is Concern.UNRELATED:
        name = outdated[0]
        assessed = Assessment(
            Concern.AFFECTED, str(name), (), _lines_with(vouched, name.old), _lines_with(today, name.new)
        )
    diff = diff_of(vouched, today)
    shown = excerpt_of(diff, assessed.old_lines, assessed.new_lines)
    return Verdict(State.CHANGED, grade, diff, assessed.contradictions, assessed.concern, assessed.why, shown)


def renamings(renames: Iterable[Rename]) -> set[tuple[str, str, str]]:
    """Return each name paired with every name that it has had since."""
    found: set[tuple[str, str, str]] = set()
    for rename in renames:
        earlier = [(old, member) for old, new, member in found if new == rename.old]
        for old, member in [(rename.old, ""), *earlier]:
            if not (member and rename.member) or member == rename.member:
                found.add((old, rename.new, member or rename.member))
    return found


def _compared_parts(vouched: Version, today: Version, text: str, allowed: Renamings) -> list[tuple[Code, Code]]:
    """Return the old and new code to compare: for a class with methods, what the note depends on."""
    old, new = (unit_of(version) if version.place.kind in CONTAINER_KINDS else None for version in (vouched, today))
    if old is None or new is None or not (old.has_methods or new.has_methods):
        return [(code_of(vouched), code_of(today))]
    return compared_parts(text, old, new, allowed)


def _lines_with(version: Version, name: str) -> list[int]:
    lines = enumerate(version.source.split("\n"), version.place.start_line)
    return [number for number, line in lines if name in NAME.findall(line)]


def _grade(old: Code, new: Code, kind: SymbolKind, allowed: Renamings) -> Grade:
    is_value = kind in (SymbolKind.CONSTANT, SymbolKind.FIELD)
    before, after = Profile(old), Profile(new)
    if not is_value and not before.is_trivial and is_rewrite(before, after):
        return Grade.REWRITE
    old, new = (Code(code.words[: code.body_index], name_index=code.name_index) for code in (old, new))
    return Grade.BODY if same_code(old, new, allowed) else Grade.SIGNATURE
