"""The difference between two pieces of code, as statements that were added, removed, changed or moved."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from rapidfuzz.distance import Indel

from ..code import HINT, NAME, STRING, Code, Renamings
from ..local_names import LOCAL
from ..similarity import LONGEST_ALIGNED
from .outputs import Output
from .statements import Statement, statements_of
from .terms import number_in, stems_of

_LEAST_SIMILAR = 0.45
_MOST_PAIRS = 2_500
_MODIFIERS = frozenset("const final static inline mut constexpr noexcept override explicit readonly let var".split())
_OPERATORS = frozenset("+ - / % ! not and or && || == != < > <= >= += -=".split())
_PROGRAM_TEXT = re.compile(
    r"\b(?:SELECT|INSERT|UPDATE|DELETE|CREATE|WHERE|MATCH)\b|(?i:\bselect\b.{1,200}\bfrom\b)| --?\w"
)
_STEERING = frozenset("if unless while until break continue async await go defer yield synchronized".split())
_THROWING = frozenset(("raise", "throw", "panic"))
_SIGNS = frozenset("()<>*&,") | {"as"}


class Kind(StrEnum):
    """What an edit amounts to. The values are the reasons that users see, after "only"."""

    ANNOTATIONS = "annotations"
    LOGGING = "logging"
    PRINTING = "printing"
    METRICS = "metrics"
    OPTION = "a new optional parameter"
    ASSERTIONS = "assertions"
    TYPES = "types or modifiers"
    NAMES = "other names"
    MESSAGES = "the text of a string"
    CODE = "code"


@dataclass(eq=False)
class Side:
    """One side of an edit: its statements, and the words of theirs that the other side lacks."""

    statements: Sequence[Statement] = ()
    indexes: Sequence[int] = ()

    @cached_property
    def words(self) -> list[str]:
        return [self.statements[0].word(index) for index in self.indexes]

    @cached_property
    def kinds(self) -> list[str]:
        return [self.statements[0].kind(index) for index in self.indexes]

    def spelling(self, most: int) -> str:
        """Return the start of its code on one line, in at most `most` characters."""
        code, first = self.statements[0].code, self.indexes[0]
        last = min(max(self.indexes), first + most)
        text = code.written[first]
        for index in range(first + 1, last + 1):
            is_joined = code.kinds and code.starts[index] - code.starts[index - 1] == len(code.written[index - 1])
            text += code.written[index] if is_joined or not code.kinds else f" {code.written[index]}"
        text = " ".join(text.split())
        return text if len(text) <= most else f"{text[: most - 1]}…"


@dataclass(eq=False)
class Edit:
    """A statement that changed or moved, or one that came or went together with the statements inside it."""

    old: Side = field(default_factory=Side)
    new: Side = field(default_factory=Side)
    is_move: bool = False
    replaced: dict[int, int] = field(default_factory=dict)
    """For each old word that one new word stands in for, the position of that word."""
    is_renaming: bool = False

    @property
    def statements(self) -> list[Statement]:
        return [*self.old.statements, *self.new.statements]

    @property
    def is_swap(self) -> bool:
        """Whether it puts one word in the place of another, and does nothing else."""
        return len(self.replaced) == len(self.old.words) == len(self.new.words) == 1

    @property
    def is_tweak(self) -> bool:
        """Whether it alters only values and operators, which is seldom another way to say the same."""
        words = self.old.words + self.new.words
        is_within = bool(self.old.statements and self.new.statements and words) and self.kind is Kind.CODE
        return is_within and all(is_value(word) or word in _OPERATORS for word in words)

    @property
    def surely_acts(self) -> bool:
        """Whether it is so small that it can hardly be another way to write the same."""
        old, new = self.old.words, self.new.words
        if self.is_tweak or self.is_move:
            return True
        if self.kind not in (Kind.CODE, Kind.NAMES) or not old:
            return False
        if not self.new.statements:
            return any(
                found.calls or found.sets or found.is_exit or found.is_condition for found in self.old.statements
            )
        edited = self.old.statements[0]
        # A method at the end of a statement may be called without parentheses.
        bare = edited.words[-1:] if edited.words[-2:-1] == ["."] and not edited.is_exit else ()
        acts = not _STEERING.union(() if edited.is_signature else (*edited.calls, *bare)).isdisjoint(old)
        if self.is_swap:
            return acts and (self.kind is Kind.CODE or _are_variants(old[0], new[0]))
        if not new:
            return acts or (not edited.is_signature and any(map(is_value, old)))
        return sorted(old) == sorted(new) or _THROWING.isdisjoint(old) != _THROWING.isdisjoint(new)

    @property
    def adds_option(self) -> bool:
        """Whether it only adds a parameter that callers need not give."""
        added = self.new.words
        if self.old.words or not (self.old.statements and added) or {"=", "?"}.isdisjoint(added[1:]):
            return False
        head = self.new.statements[0]
        first, last = self.new.indexes[0], self.new.indexes[-1]
        before, after = head.code.words[head.code.name_index + 1 : first], head.code.words[last + 1 : last + 2]
        is_in_list = before[:1] == ["("] and before.count("(") - before.count(")") == 1 and after == [")"]
        is_whole = (added[0] == "," or len(before) == 1) and len(added) == last - first + 1
        return head.is_signature and is_in_list and is_whole and "class" not in head.words

    @cached_property
    def kind(self) -> Kind:
        statements = self.statements
        words, kinds = self.old.words + self.new.words, self.old.kinds + self.new.kinds
        if all(statement.is_logging for statement in statements):
            return Kind.LOGGING
        # A print or a metric that was there already may be what the code is for.
        outputs = {statement.output for statement in statements}
        if not self.old.statements and outputs in ({Output.PRINT}, {Output.METRIC}):
            return Kind.PRINTING if Output.PRINT in outputs else Kind.METRICS
        if self.is_move or not words:
            return Kind.CODE
        if all(kind == HINT for kind in kinds):
            return Kind.CODE if statements[0].declares_type else Kind.ANNOTATIONS
        if all("assert" in "".join(statement.words[:1]).lower() for statement in statements):
            return Kind.ASSERTIONS
        if not (self.old.statements and self.new.statements):
            return Kind.CODE
        if self.adds_option:
            return Kind.OPTION
        if self.is_renaming:
            return Kind.NAMES
        typed = [kind == HINT or "type" in kind or word in _MODIFIERS for word, kind in zip(words, kinds, strict=True)]
        others = {word for is_type, word in zip(typed, words, strict=True) if not is_type}
        if any(typed) and others <= _SIGNS and "new" not in statements[0].words:
            return Kind.TYPES
        if all("string" in kind and _is_prose(word) for word, kind in zip(words, kinds, strict=True)):
            return Kind.MESSAGES
        return Kind.CODE


class Change:
    """The statements of an old and a new piece of code, and the edits between them."""

    def __init__(self, old: Code, new: Code, renamed: Renamings) -> None:
        self.old_code, self.new_code = old, new
        self.old, self.new = statements_of(old), statements_of(new)
        self.renamed = {before: after for before, after, _ in renamed if after in new.written} | _renamed(old, new)
        """The new name of each local, or followed definition, that was renamed."""
        self._old_words = [self._comparable(statement, self.renamed) for statement in self.old]
        self._new_words = [self._comparable(statement, {}) for statement in self.new]
        self.successors: dict[Statement, Statement] = {}
        self._moved: set[Statement] = set()
        self._pair()
        self.predecessors = {after: before for before, after in self.successors.items()}
        self.edits = list(self._edits())

    def _comparable(self, statement: Statement, renamed: dict[str, str]) -> list[str]:
        code = statement.code
        words = ("" if code.names_itself(index) else statement.word(index) for index in statement.indexes)
        return [renamed.get(word, word) for word in words]

    def _pair(self) -> None:
        """Pair equal statements that kept their order, then equal ones that did not, then similar ones."""
        before, after = (["\0".join(words) for words in side] for side in (self._old_words, self._new_words))
        gaps: list[tuple[list[Statement], list[Statement]]] = []
        old_end = new_end = 0
        for old_start, new_start, size in Indel.opcodes(before, after).as_matching_blocks():
            gaps.append((self.old[old_end:old_start], self.new[new_end:new_start]))
            old_end, new_end = old_start + size, new_start + size
            self.successors.update(zip(self.old[old_start:old_end], self.new[new_start:new_end], strict=True))
        counts = Counter(before + after)
        spare: dict[str, list[Statement]] = {}
        for statement in (statement for _, added in reversed(gaps) for statement in reversed(added)):
            spare.setdefault(after[statement.position], []).append(statement)
        for statement in (statement for removed, _ in gaps for statement in removed):
            if (len(statement.words) > 2 or counts[before[statement.position]] == 2) and (
                equal := spare.get(before[statement.position])
            ):
                self.successors[statement] = equal.pop()
                self._moved.add(statement)
        taken = set(self.successors.values())
        for removed, added in gaps:
            if len(removed) * len(added) <= _MOST_PAIRS:
                self._pair_similar([old for old in removed if old not in self.successors], added, taken)

    def _pair_similar(self, removed: list[Statement], added: list[Statement], taken: set[Statement]) -> None:
        scored = [(self._similarity(old, new), old, new) for old in removed for new in added if new not in taken]
        for score, old, new in sorted(scored, key=lambda entry: -entry[0]):
            is_alike = score >= _LEAST_SIMILAR or (len(scored) == 1 and old.is_logging == new.is_logging)
            if is_alike and old not in self.successors and new not in taken:
                self.successors[old] = new
                taken.add(new)

    def _similarity(self, old: Statement, new: Statement) -> float:
        if old.words == new.words or (old.is_signature and new.is_signature and not (old.position or new.position)):
            return 1
        before, after = self._old_words[old.position], self._new_words[new.position]
        return Indel.normalized_similarity(before[:200], after[:200])

    def _edits(self) -> Iterator[Edit]:
        for old, new in self.successors.items():
            is_move = old in self._moved or self._has_other_parent(old, new)
            before, after = self._old_words[old.position], self._new_words[new.position]
            if before != after:
                yield self._edit_within(old, new, is_move)
            elif is_move or old.grouping != new.grouping:
                yield Edit(Side([old]), Side([new]), is_move)
        yield from (Edit(old=side) for side in _unpaired(self.old, self.successors))
        yield from (Edit(new=side) for side in _unpaired(self.new, self.predecessors))

    def _has_other_parent(self, old: Statement, new: Statement) -> bool:
        """Return whether the statement left or entered a block that is on both sides."""
        before = next((self.successors[outer] for outer in old.ancestors() if outer in self.successors), None)
        return before is not next((outer for outer in new.ancestors() if outer in self.predecessors), None)

    def _edit_within(self, old: Statement, new: Statement, is_move: bool) -> Edit:
        before, after = self._old_words[old.position], self._new_words[new.position]
        acting = [
            [word for index, word in zip(statement.indexes, words, strict=True) if statement.kind(index) != HINT]
            for statement, words in ((old, before), (new, after))
        ]
        if acting[0] == acting[1]:
            # A hint's colon must not be aligned with one of the code's.
            before, after = (
                [
                    word if statement.kind(index) == HINT else f"\0{word}"
                    for index, word in zip(statement.indexes, words, strict=True)
                ]
                for statement, words in ((old, before), (new, after))
            )
            is_move = is_move or old.grouping != new.grouping
        removed: list[int] = []
        added: list[int] = []
        replaced: dict[int, int] = {}
        old_end = new_end = 0
        blocks = Indel.opcodes(before[:LONGEST_ALIGNED], after[:LONGEST_ALIGNED]).as_matching_blocks()[:-1]
        for old_start, new_start, size in [*blocks, (len(before), len(after), 0)]:
            lost, gained = old.indexes[old_end:old_start], new.indexes[new_end:new_start]
            removed += lost
            added += gained
            if len(lost) == len(gained):
                replaced.update(zip(lost, gained, strict=True))
            old_end, new_end = old_start + size, new_start + size
        is_renaming = len(replaced) == len(removed) == len(added) and all(
            self._is_respelled(old.word(left), new.word(right)) for left, right in replaced.items()
        )
        return Edit(Side([old], removed), Side([new], added), is_move, replaced, is_renaming and bool(replaced))

    def _is_respelled(self, before: str, after: str) -> bool:
        """Return whether a name gave way everywhere to another: one much like it, or a parameter's new one."""
        is_name = NAME.fullmatch(before) and NAME.fullmatch(after)
        if not is_name or before in self.new_words or after in self.old_words:
            return False
        if _is_parameter(before, self.old) and _is_parameter(after, self.new):
            return True
        return Indel.normalized_similarity(before.lower(), after.lower()) > 0.6

    @cached_property
    def old_words(self) -> Counter[str]:
        return Counter(word for statement in self.old for word in map(statement.word, statement.indexes))

    @cached_property
    def new_words(self) -> Counter[str]:
        return Counter(word for statement in self.new for word in map(statement.word, statement.indexes))

    @cached_property
    def new_values(self) -> set[float | None]:
        return set(map(number_in, self.new_words))

    @cached_property
    def old_outputs(self) -> set[Output | None]:
        """What the old statements write to, with None for those that do anything else."""
        return {statement.output for statement in self.old if not statement.is_signature}


def is_value(word: str) -> bool:
    return word[:1] == STRING or word.lower() in ("true", "false") or number_in(word) is not None


def _is_parameter(name: str, statements: list[Statement]) -> bool:
    head, *body = statements
    return head.is_signature and name in head.reads and any(name in statement.reads for statement in body)


def _are_variants(before: str, after: str) -> bool:
    """Return whether two like names may be two functions, as `take` and `takeLast` or `send_now` and `send_later`."""
    old, new = stems_of(before), stems_of(after)
    return old != new and (len(old) == len(new) or old[: len(new)] == new[: len(old)])


def _is_prose(word: str) -> bool:
    return word.count(" ") > 1 and not _PROGRAM_TEXT.search(word)


def _unpaired(statements: list[Statement], paired: dict[Statement, Statement]) -> list[Side]:
    """Group the statements that are on one side only, each with those of them that are inside it."""
    groups: dict[Statement, list[Statement]] = {}
    for statement in statements:
        if statement not in paired:
            groups[statement] = groups.get(statement.parent, []) if statement.parent else []
            groups[statement].append(statement)
    distinct = (group for statement, group in groups.items() if group[0] is statement)
    return [Side(group, [index for statement in group for index in statement.indexes]) for group in distinct]


def _renamed(old: Code, new: Code) -> dict[str, str]:
    """Return the locals whose name is gone, each with the new name that stands where it mostly stood."""
    before, after = ([LOCAL if word[:1] == LOCAL else word for word in code.words] for code in (old, new))
    old_names, new_names = set(old.written), set(new.written)
    lost = Counter(
        name for name, word in zip(old.written, before, strict=False) if word == LOCAL and name not in new_names
    )
    votes: Counter[tuple[str, str]] = Counter()
    if lost:
        for old_start, new_start, size in Indel.opcodes(
            before[:LONGEST_ALIGNED], after[:LONGEST_ALIGNED]
        ).as_matching_blocks():
            pairs = zip(
                old.written[old_start : old_start + size], new.written[new_start : new_start + size], strict=True
            )
            votes.update(pair for pair in pairs if pair[0] in lost and pair[1] not in old_names)
    found: dict[str, str] = {}
    for (name, successor), count in votes.most_common():
        if 2 * count > lost[name] and successor not in found.values():
            found[name] = successor
    return found
