"""The traits, reserved names and special forms that Kotlin's extractor writes and its resolver reads."""

from __future__ import annotations

from ...extraction.expressions import Builtin
from ...linking.mentions import MentionKind

# Traits. Most are modifiers. A member of a companion object has Java's `STATIC`.
ACTUAL = "actual"
DATA = "data"
EXPECT = "expect"
INNER = "inner"
OPEN = "open"
OVERRIDE = "override"
SUSPEND = "suspend"
VARIABLE = "var"
FUNCTIONAL = "fun"
"""The trait of an interface that a lambda can stand for."""
EXTENSION = "extension"
"""The trait of a function or a property that extends the type in its `bases`."""
OBJECT = "object"
PRIMARY = "primary"
"""The trait of a class whose header is a constructor."""
PARAMETER = "parameter"
"""The trait of a class's parameter that is no property, which only the initializers see."""
HIDDEN = "hidden"
"""The trait of a declaration that is deprecated so far that Kotlin cannot call it."""
GENERATED = "generated"
"""The trait of a data class's `copy` or `componentN`, which has the id of the class or of the property."""
JVM_OVERLOADS = "JvmOverloads"
JVM_NAME = "<jvm>"
"""A prefix for the name by which Java knows a member. The member's scope binds that too."""

# Names that no program can bind.
IN_PACKAGE = f"{MentionKind.GLOBAL}kotlin "
"""A prefix for a top-level declaration's package and name, by which other files find it."""
IN_FACADE = f"{MentionKind.GLOBAL}jvm "
"""A prefix for a name by which Java may know a top-level function or property."""
IN_FILE = "<private>"
"""A prefix for the name of a private top-level declaration."""
ON = " on "
"""What joins a key under `IN_PACKAGE` to the last name of the extended type: none, or `Any` for a type parameter."""
ALIAS_OF = f"{MentionKind.GLOBAL}alias of "
"""A prefix for the last name of the type that an alias stands for."""
PROPERTY = f"{MentionKind.GLOBAL}property "
RENAMED = f"{MentionKind.GLOBAL}renamed "
"""A prefix for a name that `@JvmName` gives."""
THIS = "<this>"
NARROWED_THIS = "<narrowed this>"
COMPANION_BASES = "<companion>"
ARITY = "<arity>"
"""The number of parameters that a lambda declares, as the name of a `Builtin`."""
BUILT = "<built>"
"""A collection of what a builder's lambda adds."""
FACADE = "<facade>"
"""The name that `@file:JvmName` gives to the class of a file's top-level declarations."""

# The keywords of arguments, where one is not passed by its name.
BY_POSITION = ""
TRAILING = "<trailing>"
SPREAD = "<spread>"
ASSIGNED = "<assigned>"
"""The one keyword of a reference that writes a property, which in a Java class is a call of its setter."""

# Special forms of types. The operands of a function type are its receiver, if any, its parameters and its result.
FUNCTION = "->"
EXTENSION_FUNCTION = ".->"
NULLABLE = "nullable"

# Special forms of values.
BLOCK = "block"
"""The value of the last statement in a `Lambda`'s scope."""
COMPANION = "companion"
CONSTRUCTORS = "constructors"
"""The constructors of the operand's class, which another constructor or a class's header calls."""
DELEGATED = "delegated"
IMPLICIT_IT = "it"
"""The only parameter of the function type that is the operand, if it has exactly one."""
LABELLED_THIS = "this"
LAMBDA_PARAMETER = "parameter"
"""The parameter, at the position in `text`, of the function type that is the operand."""
LAMBDA_RECEIVER = "receiver"
"""The receiver, labelled `text`, of the function type that is the operand, if it has one."""
NARROWED = "narrowed"
"""A value that has the types of all its operands, as after a smart cast."""
NEXT = "next"
"""An item of the iterator that is the operand."""
OBJECT_LITERAL = "object"
QUALIFIED_SUPER = "super"
REFERENCE = "reference"
"""A callable reference to the `Name` or `Member` that is the operand. It is also the keyword of its site."""

PRIMITIVES = frozenset("Boolean Byte Char Short Int Long Float Double".split())
NULL = Builtin("Nothing")
INTEGER = Builtin("Int")
BOOLEAN = Builtin("Boolean")
UNIT = Builtin("Unit")
