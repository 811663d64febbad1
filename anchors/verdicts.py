"""Comparing the code that someone vouched for with today's."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..core.code import CALLABLE_KINDS, SymbolKind
from .code import NAME, Code, Renamings, same_code
from .concern.assessment import assess
from .diffs import diff_of, excerpt_of
from .folder_verdicts import TextReader, judge_folder
from .model import Concern, Grade, Rename, Shape, State, Trail, Verdict, Version
from .parts.verdicts import judge_configuration, judge_part
from .parts.versions import PART_SHAPES
from .similarity import Profile, is_rewrite
from .source_files import CONTAINER_KINDS, Unit
from .versions import code_of, unit_of

_CONSTRUCTION = re.compile(r"construct|initiali[sz]", re.IGNORECASE)


def judge(vouched: Version, trail: Trail, text: str = "", read: TextReader = lambda _: None) -> Verdict:
    """Return the verdict on `vouched`, given where its trail has led.

    `text` is the note's. It picks the members that count in a class, and is searched for contradictions.
    `read` gives the text of a folder's files.
    """
    if trail.lost:
        return Verdict(trail.lost)
    today = trail.version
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
    parts = [pair for pair in _compared_parts(vouched, today, text, allowed) if not same_code(*pair, allowed)]
    if not parts:
        return unchanged
    if before.shape is Shape.FILE and (verdict := judge_configuration(vouched, today, text)):
        return verdict
    grade = _grade(*parts[0], before.kind, allowed)
    assessed = assess(text, vouched, today, parts, allowed)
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
    """Return the old and new code to compare: for a class with methods, its declaration and the members named."""
    old, new = (unit_of(version) if version.place.kind in CONTAINER_KINDS else None for version in (vouched, today))
    if old is None or new is None or not (old.has_methods or new.has_methods):
        return [(code_of(vouched), code_of(today))]
    words = set(NAME.findall(text))
    named = {member.name for unit in (old, new) for member in _members(unit) if _is_named(member, words, text)}
    successors = {name: {after for before, after, _ in allowed if before == name} for name in named}
    parts = [(old.declaration, new.declaration)]
    for name in sorted(named):
        before = [member.code for member in _members(old) if member.name == name]
        after = [member.code for member in _members(new) if member.name == name] or [
            member.code for member in _members(new) if member.name in successors[name]
        ]
        if not before and any(name == after for _, after, _ in allowed):
            continue
        lost = [code for code in before if not any(same_code(code, other, allowed) for other in after)]
        gained = [code for code in after if not any(same_code(other, code, allowed) for other in before)]
        parts += zip([*lost, *[Code()] * len(gained)], [*gained, *[Code()] * len(lost)], strict=True)
    return parts


def _members(unit: Unit) -> list[Unit]:
    nested = (member for inner in unit.members if inner.kind in CONTAINER_KINDS for member in _members(inner))
    return [*unit.members, *nested]


def _is_named(member: Unit, words: set[str], text: str) -> bool:
    """Return whether the note is about `member`. Every value of an enum counts."""
    if member.parent and member.parent.kind is SymbolKind.ENUM and member.kind not in CALLABLE_KINDS:
        return True
    if member.kind is SymbolKind.CONSTRUCTOR and _CONSTRUCTION.search(text):
        return True
    return member.name.lstrip("#") in words and not (member.parent and member.name == member.parent.name)


def _grade(old: Code, new: Code, kind: SymbolKind, allowed: Renamings) -> Grade:
    is_value = kind in (SymbolKind.CONSTANT, SymbolKind.FIELD)
    before, after = Profile(old), Profile(new)
    if not is_value and not before.is_trivial and is_rewrite(before, after):
        return Grade.REWRITE
    old, new = (Code(code.words[: code.body_index], name_index=code.name_index) for code in (old, new))
    return Grade.BODY if same_code(old, new, allowed) else Grade.SIGNATURE
