"""Finding the values and parameters that a claim states, and that the code had and no longer has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...concern.comparison import Comparison
from ...concern.edits import Change
from ...concern.relevance import statement_terms
from ...concern.statements import Statement
from ...concern.terms import stems_of
from ...source_files import Unit
from .claims import Claim, Stated
from .expressions import Expression, Resolver, Sort, Value, default_of, items_of, read_expression, tokens_of

_COMPARISONS = frozenset("< > <= >= + - / .. =".split())
_SMALL = 2
_SMALL_IN_CLASS = 10
_LOW_BITS = 2**16
_SPELLED = {Sort.NUMBER, Sort.TEXT}


class Replaced(NamedTuple):
    """A value that a passage states, as the code had it and has it."""

    said: Value
    old: Value
    new: Value

    @property
    def spellings(self) -> tuple[str, str]:
        """The passage's value and the code's, with their units if the numbers alone would mislead."""
        said, old, new = self
        is_alike = said.amounts[:1] == old.amounts[:1] and old.unit.rstrip("s") == new.unit.rstrip("s")
        return (str(said._replace(unit="")), str(new._replace(unit=""))) if is_alike else (str(said), str(new))


def replaced_value(claim: Claim, old: Expression, new: Expression) -> Replaced | None:
    """Return the stated value that a constant, a key or a default had, if it has another that is not stated."""
    if len(old.values) != 1 or len(new.values) != 1:
        return None
    (before,), (after,) = old.values, new.values
    if old.form != new.form and not (before.unit and after.unit):
        return None
    return _replaced([said.value for said in claim.values if said.is_sure], claim, before, after)


def replaced_in_code(
    claim: Claim, change: Change, then: Resolver, today: Resolver, is_function: bool
) -> Replaced | None:
    """Return a value that the claim states, and that a statement had where it now has another."""
    read = {
        statement: read_expression(_tokens(statement), resolve)
        for side, resolve in ((change.old, then), (change.new, today))
        for statement in side
        if not statement.is_logging
    }
    stated = [said.value for said in claim.values]
    comparison = Comparison(claim.text, change, ())
    words = [cue for cue in comparison.cues if not cue.written[0].isdigit()]

    def support(statement: Statement, value: Value) -> int:
        terms = statement_terms(statement).union(*(stems_of(name) for _, name in value.constants))
        return sum(cue.strength(terms) > 0 for cue in words)

    def may_be_chance(value: Value) -> bool:
        if not value.amounts:
            return not is_function or value.sort is Sort.TRUTH or len(value.text) < 3
        numbers = [other for old in change.old if old in read for other in read[old].values if other.amounts]
        is_alone = is_function and len(numbers) == 1 and value.amounts[0] > 1
        return abs(value.amounts[0]) <= (_SMALL if is_function else _SMALL_IN_CLASS) and not is_alone

    for old, new in change.successors.items():
        if old not in read or new not in read or _outline(read[old]) != _outline(read[new]):
            continue
        for before, after in zip(read[old].values, read[new].values, strict=True):
            if before.sort is not after.sort or not (found := _replaced(stated, claim, before, after)):
                continue
            own = support(old, before)
            rivals = [
                support(other, value)
                for other in change.new
                for value in (read[other].values if other in read else ())
                if value.equals(found.said)
            ]
            if own > max(rivals, default=0 if may_be_chance(before) and not found.said.unit else -1):
                return found
    return None


def written_parameters(claim: Claim) -> dict[str, tuple[str, ...]]:
    """Return the names in a written signature or call, each with the tokens of the value that it is given."""
    found = {}
    for item in items_of(tokens_of(claim.arguments)):
        head = item[: item.index("=")] if "=" in item else item
        head = head[: head.index(":")] if ":" in head else head
        found |= {name.lstrip("$"): item[item.index("=") + 1 :] if "=" in item else () for name in head}
    return {name: value for name, value in found.items() if name.isidentifier()}


def is_signature(claim: Claim, unit: Unit) -> bool:
    """Return whether the claim's arguments are the function's parameters, and not those of one call."""
    required = {
        found.name.lstrip("$") for found in unit.definition.parameters if not found.optional and not found.variadic
    }
    return required - {""} <= written_parameters(claim).keys()


def lost_parameter(claim: Claim, old: Unit, new: Unit) -> tuple[str, str] | None:
    """Return a parameter that the claim names and the function has lost, with any that took its place."""
    before, after = ([found.name.lstrip("$") for found in unit.definition.parameters] for unit in (old, new))
    if any(found.variadic for found in new.definition.parameters) or new.code.broken:
        return None
    remaining = {word.strip("$_").lower() for word in new.declaration.written}
    for name, value in written_parameters(claim).items():
        if name in before and name.strip("_").lower() not in remaining and (value or is_signature(claim, old)):
            successor = after[before.index(name)] if len(before) == len(after) else ""
            if not value and _abbreviates(*sorted((name.lower(), successor.lower()), key=len)):
                continue
            return name, "" if successor in before else successor
    return None


def claim_of_default(tokens: Sequence[str]) -> Claim:
    """Return the claim that a written signature makes about one parameter, given the tokens of its default."""
    values = read_expression(default_of(tokens)).values
    return Claim(values=[Stated(values[0], True)] if len(values) == 1 else [])


def _outline(expression: Expression) -> tuple[int, list[str]]:
    return len(expression.values), [sign for sign in expression.form if sign in _COMPARISONS]


def _abbreviates(short: str, long: str) -> bool:
    letters = iter(long)
    return bool(short) and all(letter in letters for letter in short)


def _tokens(statement: Statement) -> list[str]:
    code = statement.code
    # Tokens that touch in the source are joined again, so that a dotted name is one.
    pieces = (
        code.written[index]
        + " " * (code.starts[index + 1 : index + 2] != [code.starts[index] + len(code.written[index])])
        for index in statement.acting
    )
    return tokens_of("".join(pieces))


def _replaced(sure: Sequence[Value], claim: Claim, old: Value, new: Value) -> Replaced | None:
    said = next((value for value in sure if value.equals(old)), None)
    is_comparable = old.sort is new.sort or Sort.NULL in (old.sort, new.sort) or {old.sort, new.sort} == _SPELLED
    if said is None or not is_comparable or claim.states(new) or old.equals(new):
        return None
    # A table of identifiers often gives only the low bits, below a prefix.
    if new.text.startswith("0x") and old.amounts and new.amounts and new.amounts[0] % _LOW_BITS == old.amounts[0]:
        return None
    return Replaced(said, old, new)
