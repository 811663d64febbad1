"""The JSON form of every request and answer, written as Python types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from anchorline.api.operations.table import Operation
from anchorline.service.requests import Where
from msgspec import NODEFAULT, UNSET, Struct, inspect, to_builtins

_SCALARS = {
    inspect.AnyType: "Any",
    inspect.BoolType: "bool",
    inspect.FloatType: "float",
    inspect.IntType: "int",
    inspect.NoneType: "None",
    inspect.RawType: "Any",
    **dict.fromkeys((inspect.StrType, inspect.BytesType, inspect.DateTimeType, inspect.DateType), "str"),
}
# The fields of `Where` that an SDK's user gives. The client fills in the others.
_WHERE_FIELDS = ("checkout", "repo", "branch", "at", "committed")
_RECORDS = (inspect.StructType, inspect.DataclassType, inspect.TypedDictType)


class Field(NamedTuple):
    name: str
    kind: inspect.Type
    description: str
    required: bool
    """Whether a request must have it."""
    present: bool
    """Whether an answer always has it."""
    default: Any
    positional: bool = False
    """Whether the Python SDK takes it by position although it is optional, because it once was required."""


class Shapes:
    """The records that the operations' requests and answers are made of, each with its name in the SDKs."""

    def __init__(self, operations: Iterable[Operation]) -> None:
        self.operations = list(operations)
        self.records: dict[type, Any] = {}
        """Every record but the requests themselves, whose fields become parameters."""
        self.sent: set[type] = set()
        """The records that occur in requests, where a field with a default may be left out."""
        self._enums: set[Any] = set()
        for operation in self.operations:
            for field in self.fields(operation.request):
                self.sent.update(self._visit(field.kind, set()))
            list(self._visit(inspect.type_info(operation.answer), set()))
        uses = Counter(record.__name__ for record in self.records)
        self._names = {
            record: record.__name__ if uses[record.__name__] == 1 else _topic(record) + record.__name__
            for record in self.records
        }
        self.records = dict(sorted(self.records.items(), key=lambda item: self._names[item[0]]))
        shared = Counter(base for record in self.records for base in record.__mro__ if issubclass(base, Struct))
        self.bases = [base for base in shared if shared[base] > 1 and base not in self.records and self.fields(base)]
        """The records that only occur as the base of several others. Their names in the Python SDK are private."""
        self._names |= {base: f"_{base.__name__}" for base in self.bases}
        self.aliases = {_literal(member.value for member in enum): enum.__name__ for enum in self._enums}
        """The name of each enum, by its spelling as a `Literal`."""
        names = [*self._names.values(), *self.aliases.values()]
        assert len(set(names)) == len(names), "An enum has the name of another enum or of a record."

    def name(self, record: type) -> str:
        return self._names[record]

    def fields(self, record: type) -> list[Field]:
        omits = getattr(getattr(record, "__struct_config__", None), "omit_defaults", False)
        described: Any = inspect.type_info(record)
        found = []
        for field in described.fields:
            default = field.default if field.default_factory is NODEFAULT else field.default_factory()
            description = (getattr(field.type, "extra_json_schema", None) or {}).get("description", "")
            present = field.required or not (omits or default in (NODEFAULT, UNSET))
            shown = None if default in (NODEFAULT, UNSET) else to_builtins(default)
            positional = "positional" in (getattr(field.type, "extra", None) or ())
            found.append(Field(field.encode_name, field.type, description, field.required, present, shown, positional))
        return found

    def wire_fields(self, record: type) -> list[Field]:
        """Return a record's fields. If clients send the record, only the required ones count as present."""
        sent = record in self.sent
        return [field._replace(present=field.required) if sent else field for field in self.fields(record)]

    def declaration(self, record: type) -> tuple[str, list[Field]]:
        """Return the name of the record that this one extends, if any, and the fields that it adds."""
        fields = self.wire_fields(record)
        for base in (base for base in record.__mro__[1:] if base in self._names):
            inherited = self.wire_fields(base)
            if all(field in fields for field in inherited):
                return self.name(base), [field for field in fields if field not in inherited]
        return "", fields

    def where_fields(self) -> list[Field]:
        return [field._replace(present=False) for field in self.fields(Where) if field.name in _WHERE_FIELDS]

    def own_fields(self, operation: Operation) -> list[Field]:
        """Return the fields of an operation's request, less those that select code."""
        shared = Where.__struct_fields__ if issubclass(operation.request, Where) else ()
        return [field for field in self.fields(operation.request) if field.name not in shared]

    def annotation(self, kind: inspect.Type, prefix: str = "") -> str:
        """Return a type as Python source, with `prefix` before the names of records."""
        inner = [self.annotation(part, prefix) for part in _parts(kind)]
        match kind:
            case inspect.Metadata():
                return inner[0]
            case inspect.UnionType():
                return " | ".join(sorted(dict.fromkeys(inner), key=lambda part: part == "None"))
            case inspect.CollectionType():
                return f"list[{inner[0]}]"
            case inspect.DictType():
                return f"dict[str, {inner[0]}]"
            case inspect.EnumType():
                return _literal(member.value for member in kind.cls)
            case inspect.LiteralType():
                return _literal(kind.values)
            case inspect.TupleType() | inspect.NamedTupleType() | inspect.StructType(array_like=True):
                return "list[Any]"
        return prefix + self.name(kind.cls) if isinstance(kind, _RECORDS) else _SCALARS[type(kind)]

    def _visit(self, kind: inspect.Type, seen: set[type]) -> Iterator[type]:
        """Register and yield each record that `kind` is made of. Enums are only registered."""
        parts = _parts(kind)
        if isinstance(kind, inspect.EnumType):
            self._enums.add(kind.cls)
        if isinstance(kind, _RECORDS) and not getattr(kind, "array_like", False) and kind.cls not in seen:
            seen.add(kind.cls)
            self.records[kind.cls] = kind
            parts = [field.type for field in kind.fields]
            yield kind.cls
        for part in parts:
            yield from self._visit(part, seen)


def _parts(kind: inspect.Type) -> list[inspect.Type]:
    match kind:
        case inspect.Metadata():
            return [kind.type]
        case inspect.UnionType():
            return list(kind.types)
        case inspect.CollectionType():
            return [kind.item_type]
        case inspect.DictType():
            return [kind.value_type]
    return []


def _literal(values: Iterable[object]) -> str:
    return f"Literal[{', '.join(map(repr, values))}]"


def _topic(record: type) -> str:
    """Return the name of a record's module, which tells apart records of the same name."""
    return record.__module__.rpartition(".")[2].title().replace("_", "")
