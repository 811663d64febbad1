"""The slots that hold a function: the fields, arrays and variables in which a pointer to it is stored.

A slot is treated like a virtual method. A call through it is one edge to the slot, and each function that is stored in
it overrides it. So the edges number calls plus stores, and never calls times stores.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ...extraction.expressions import Defined, Expression, Special
from ...extraction.facts import FILE_SCOPE
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_CALLEE, AS_VALUE, Part
from ...linking.memo import memoized
from ...linking.values import (
    VARIABLE_KINDS,
    Foreign,
    Instance,
    Signature,
    Value,
    Values,
    argument,
    in_repository,
    is_function,
)
from . import forms
from .forms import INTERNAL, MACRO, OWN_STORES, POINTER, STORES
from .overrides import COverrides
from .platforms import is_source
from .types import CTypes


class Slots(Part):
    """The stores that pointer_uses.py recorded, looked up from the stored function."""

    overrides: COverrides
    types: CTypes

    def holding(self, function: Entity) -> Iterable[Entity]:
        """Return the slots in which any file stores a function."""
        file, name = function.file, function.name
        if function.has(INTERNAL) and is_source(file.path):
            return self._own_slots(function)
        return self._shared_stores(name).get(function, ())

    def _own_slots(self, function: Entity) -> Iterable[Entity]:
        """Return the slots of a function that only its own file can name."""
        file, key = function.file, OWN_STORES + function.name
        stores = file.scopes[FILE_SCOPE].names.get(key)
        if not stores:
            return ()
        if len(file.by_name[function.name]) > 1 or any(store.written_in != FILE_SCOPE for store in stores):
            return self._own_stores(file, key).get(function, ())
        # In a table outside any function, a name with one definition needs no look-up.
        tables = [(store.value.operands[1], store.start) for store in stores if type(store.value) is Special]
        return dict.fromkeys(slot for table, at in tables for slot in self._slots(table, Point(file, FILE_SCOPE, at)))

    @memoized
    def _own_stores(self, file: File, key: str) -> Mapping[Entity, Iterable[Entity]]:
        return self._stores([file], key)

    @memoized
    def _shared_stores(self, name: str) -> Mapping[Entity, Iterable[Entity]]:
        return self._stores(
            filter(None, map(self.project.file, self.project.paths_mentioning(STORES + name))), STORES + name
        )

    def _stores(self, files: Iterable[File], key: str) -> Mapping[Entity, Iterable[Entity]]:
        found: dict[Entity, dict[Entity, None]] = defaultdict(dict)
        for file in files:
            for store in self.project.bindings(file, FILE_SCOPE, key):
                if type(store.value) is Special:
                    (function, slot), point = store.value.operands, Point(file, store.written_in, store.start)
                    for body in self._bodies(function, point):
                        found[body] |= dict.fromkeys(self._slots(slot, point))
        return found

    def _bodies(self, written: Expression, point: Point) -> Iterator[Entity]:
        for function in in_repository(self.evaluator.denote(written, point, AS_CALLEE)):
            if is_function(function) and function.kind is not MACRO:
                likeliest, every = self.overrides.bodies(function, point.file)
                yield from every or likeliest

    def _slots(self, written: Expression, point: Point) -> list[Entity]:
        if type(written) is Special and written.form == forms.SLOT:
            return self._in_list(written.operands[0], written.text, point)
        named = [
            slot
            for slot in in_repository(self.evaluator.denote(written, point, AS_VALUE))
            if slot.kind in VARIABLE_KINDS
        ]
        return [body for slot in named for body in self.overrides.bodies(slot, point.file)[0][:1]]

    def _in_list(self, root: Expression, steps: str, point: Point) -> list[Entity]:
        """Follow positions and field names from the start of a list of values. An array is one slot."""
        variable = point.file.entities[root.definition] if type(root) is Defined else None
        field, may_be_called = self._end_of(steps, self.evaluator.evaluate(root, point)) or (None, False)
        return [slot] if may_be_called and (slot := field or variable) else []

    @memoized
    def _end_of(self, steps: str, values: Values) -> tuple[Entity | None, bool]:
        """Return the last field that some steps pass in a type, and whether they may end at a function."""
        field = None
        for step in steps.split():
            value = values[0] if values else None
            if isinstance(value, Instance) and not value.of.is_library:
                if (field := self._field(value, step)) is None:
                    return None, False
                values = self.evaluator.held(field)
            elif step.isidentifier():
                return None, False
            elif isinstance(value, Instance) and value.of.name == "pair":
                values = argument(value, step != "0")
            elif value is not None and not _is_callable(value):
                values = self.types.element(value, -1)
        return field, not values or any(map(_is_callable, values))

    def _field(self, record: Instance, step: str) -> Entity | None:
        if step.isdigit():
            found = self.types.fields(record.of)[int(step) :]
        else:
            found = in_repository(self.members.find(record, step, AS_VALUE))
        return found[0] if found else None


def _is_callable(value: Value) -> bool:
    """Tell whether a type may be that of a function. A named type from outside may be."""
    if isinstance(value, Foreign):
        return value.type != POINTER and not forms.is_number(value.type)
    return isinstance(value, Signature) or (isinstance(value, Instance) and value.of.name == "function")
