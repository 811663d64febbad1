"""The traits, reserved names and forms of expression that PHP's extractor and resolver share."""

from __future__ import annotations

from ...extraction.expressions import UNKNOWN, Builtin, Either, Expression, Special

TRAIT = "trait"
ABSTRACT = "abstract"
FINAL = "final"
PRIVATE = "private"
STATIC = "static"
BY_REFERENCE = "by_reference"
"""The trait of a function that can set its caller's variables."""

# Names that no program can bind.
YIELDED = "<yield>"
RETURN_TYPE = "<return type>"
MIXINS = "<mixins>"
EXTRACTED = "<extracted>"
"""Bound where `extract` may set any variable of a function."""
USED = "<used>"
"""A prefix for a variable or a property. It is bound to the name of each method that is called on it."""

# Built-in types.
ARRAY = "array"
"""Its arguments are the keys and the values."""
CLASS_STRING = "class-string"
SCALAR = Builtin("scalar")
"""A value that has neither members nor items, such as null or a number."""

# The forms of `Special`.
CLASS = "class"
"""The class before `::`, which is named by its operand."""
DYNAMIC_CLASS = "dynamic_class"
"""An instance of the class that its operand names, or is an instance of."""
DOCUMENTED = "documented"
"""A type from a doc comment, and the type that the code declares."""
DECLARED = "declared"
"""A written type, and the value to go by where that says too little."""
PARAMETER = "parameter"
"""The parameter `text` of the function in its operand."""
NARROWED = "narrowed"
"""A value, and the type that it is known to have."""
EXCLUDED = "excluded"
"""A value, and a type that it is known not to have."""
SHAPE = "shape"
"""An array whose items are known one by one. `text` holds their keys."""
ITEM = "item"
"""The item of its operand whose key is `text`."""
AT = "at"
"""Its operand, as it is at the byte `text`."""
COMPUTED = "computed"
"""A method of its operand whose name is not known until the code runs. `text` is a `ComputedCall`'s pattern."""
PATTERN = "pattern"
"""The names that match `text`, such as `get*`."""
COMPUTED_CLASS = "computed_class"
"""Its operand, which is constructed although no string gives its name away."""
BARE_NAME = "bare_name"
"""A string that may be the class `text`, among the arguments of the call that is its operand."""
MENTIONED = "mentioned"
"""The name `text`, in a template."""
LISTED = "listed"
"""Its operand, a class's name, as an item of an array."""
KEY = "key"
INVOKED = "invoked"
"""What runs when its operand is called."""
METHOD = "method"
"""The method `text` of its operand, as a value."""
CALLABLE_ARRAY = "callable_array"
"""An array of two items, and the `METHOD` that it may name."""
SELF_TYPE = Special("self")
STATIC_TYPE = Special("static")
PARENT_TYPE = Special("parent")

KEY_SEPARATOR = "\0"
MAKING_AN_INSTANCE = frozenset("app get make resolve".split())
"""The usual names under which a service container returns an instance of the class that it is given."""


def function_key(name: str) -> str:
    """Return the name under which a function or a method is bound. It ignores case, and meets no other member."""
    return name.lower() + "()"


def documented(written: Expression, declared: Expression = UNKNOWN) -> Expression:
    return Special(DOCUMENTED, (written, declared))


def array_of(value: Expression, key: Expression = SCALAR) -> Expression:
    return Builtin(ARRAY, (key, value))


def either(options: list[Expression]) -> Expression:
    distinct = tuple(dict.fromkeys(options))
    return Either(distinct) if len(distinct) > 1 else distinct[0] if distinct else UNKNOWN
