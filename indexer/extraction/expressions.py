"""Expressions and written types, cut down to what resolving a name needs. The same few forms serve every language."""

from __future__ import annotations

from msgspec import Struct


class _Expression(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False, tag_field="_form"):
    pass


class Unknown(_Expression, frozen=True, tag=0):
    pass


class Name(_Expression, frozen=True, tag=1):
    name: str


class Member(_Expression, frozen=True, tag=2):
    """`owner.name`, `owner->name` or `owner::name`."""

    owner: Expression
    name: str


class Result(_Expression, frozen=True, tag=3):
    """The value that a call or a construction yields."""

    site: int


class Defined(_Expression, frozen=True, tag=4):
    definition: int


class Imported(_Expression, frozen=True, tag=5):
    """A module, spelled as in the source, or the `name` in it."""

    module: str
    name: str = ""


class Builtin(_Expression, frozen=True, tag=6):
    """A value of one of the language's own types: a literal, or a collection of `arguments`."""

    type: str
    arguments: tuple[Expression, ...] = ()


class Typed(_Expression, frozen=True, tag=7):
    """Some value of the written type: a declared variable, or a cast."""

    type: Expression


class Applied(_Expression, frozen=True, tag=8):
    """A type with arguments, `List<Row>`, or a subscript, `rows[0]`."""

    base: Expression
    arguments: tuple[Expression, ...]


class Element(_Expression, frozen=True, tag=9):
    """One item of a collection or, given a `position`, that item of a tuple."""

    of: Expression
    position: int = -1


class Either(_Expression, frozen=True, tag=10):
    options: tuple[Expression, ...]


class Lambda(_Expression, frozen=True, tag=11):
    scope: int


class LambdaParameter(_Expression, frozen=True, tag=12):
    """Parameter `position` of a lambda that is argument `argument` of a call: the callee knows its type."""

    site: int
    argument: int
    position: int


class FunctionType(_Expression, frozen=True, tag=13):
    parameters: tuple[Expression, ...]
    returns: Expression


class TypeParameter(_Expression, frozen=True, tag=14):
    name: str
    bound: Expression | None = None


class Receiver(_Expression, frozen=True, tag=15):
    """`self` or `this`: an instance of the class around the code."""


class Super(_Expression, frozen=True, tag=16):
    pass


class Special(_Expression, frozen=True, tag=17):
    """A form that only one language has. That language's resolver gives it meaning."""

    form: str
    operands: tuple[Expression, ...] = ()
    text: str = ""


Expression = (
    Unknown
    | Name
    | Member
    | Result
    | Defined
    | Imported
    | Builtin
    | Typed
    | Applied
    | Element
    | Either
    | Lambda
    | LambdaParameter
    | FunctionType
    | TypeParameter
    | Receiver
    | Super
    | Special
)

UNKNOWN = Unknown()
RECEIVER = Receiver()
SUPER = Super()


def last_name(written: Expression | None) -> str:
    """Return `C` for `a.b.C<T>`, and an empty name for an expression that does not end in one."""
    written = written.base if type(written) is Applied else written
    return written.name if type(written) is Name or type(written) is Member else ""
