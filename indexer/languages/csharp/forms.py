"""The traits, reserved names and `Special` forms by which C#'s extractor speaks to its resolver."""

from __future__ import annotations

from ...extraction.expressions import Builtin, Expression, Special

# Traits.
STATIC = "static"
PRIVATE = "private"
PROTECTED = "protected"
OVERRIDE = "override"
PARTIAL = "partial"
SEALED = "sealed"
STRUCT = "struct"
FILE_LOCAL = "file"
PRIMARY = "primary"
"""The trait of a class whose header is a constructor."""
EXTENSION = "extension"
"""The trait of a member that extends the type of its first parameter."""
STATIC_EXTENSION = "static extension"
"""The trait of an extension that is reached through the name of the type."""
INTERNAL = "internal"
LEGACY = "legacy"
"""The trait of a definition in a branch of `#if` that only old frameworks compile."""
PRIORITY = "priority "
"""The start of the trait that holds a method's `OverloadResolutionPriority`."""
BRANCH = "branch "
"""The start of the trait that numbers the branch of `#if` in which a member is written."""
SCANS_ASSEMBLIES = "<bound>scans assemblies"
"""The name that a file binds if it searches assemblies for types, as a container does."""
REGISTERED = "registered"
"""The trait of a type with an attribute that may hand its methods to a framework."""
EXPLICIT = "explicit"
"""The trait of a member that implements only that of the interface in its `bases`."""

# Names that no program can bind.
USINGS = "<usings>"
CONSTRUCTOR = "<constructor>"
STATIC_CONSTRUCTOR = "<static>"
CONVERSION = "<implicit>"
INDEXER = "operator[]"
GLOBAL_USING = "global using"
"""The name under which each `global using` directive is defined, so that other files can find it."""
GLOBAL_ALIAS = "global using alias"

# Using directives. The operand is the path, and the text is an alias's name.
USING = "using"
USING_STATIC = "using static"
USING_ALIAS = "using alias"

# Written types.
NULLABLE = "nullable"
BY_REFERENCE = "ref"
"""A `ref` or `out` parameter's type, or such an argument."""
TUPLE = "tuple"
"""A tuple or an anonymous object. The text holds the names of its items, with commas between them."""
ATTRIBUTE = "attribute"
"""The name of an attribute, whose class may end in `Attribute`."""
INHERITED_BOUND = "inherited bound"
"""The constraints of an override's type parameter, whose position is the text."""
GLOBAL = "global"
ROOT = Special(GLOBAL)

# Expressions.
TYPE_NAME = "type name"
TYPE_OF = "type of"
"""The type of the operand, which a `new()` constructs."""
TYPE_OBJECT = "type object"
"""What `typeof` gives for the operand."""
NOT_NULL = "not null"
COALESCE = "coalesce"
COMMON = "common"
"""The best type for several operands, such as the branches of `?:`."""
OPERATOR = "operator"
AWAIT = "await"
INDEXED = "indexed"
"""The element that the call of an indexer yields."""
SCOPED = "scoped"
"""The value that a scope returns: an arm of a `switch`, or a query."""
QUERY = "query"
COLLECTION = "collection"
LAMBDA = "lambda"
"""The scope of a lambda, and then the written type of each parameter. The text holds its flags."""
PARAMETER = "parameter"
"""The type of a delegate's parameter. The text is its position."""
RETURN_TYPE = "return type"
CONSTRUCTORS = "constructors"
NULL = Special("null")
DEFAULT = Special("default")
NEW = Special("new")

# Flags of a lambda.
ASYNC = "a"
ANY_PARAMETERS = "p"
"""The flag of `delegate { … }`, which has no parameter list."""
MAY_BE_VOID = "s"
"""The flag of a lambda whose body is an expression that could be a statement."""
THROWS = "t"

# The classes of the library stub that stand for `T[]` and `T[,]`.
ARRAY = "ArrayOf"
MATRIX = "MatrixOf"
BOOLEAN = Builtin("Boolean")
STRING = Builtin("String")
INTEGER = Builtin("Int32")
LITERAL = "literal"
"""A literal that converts to more than others of its type. For an integer, the text is its value."""
INTERPOLATED = Special(LITERAL, (STRING,))
KEYWORD_TYPES = {
    "bool": "Boolean",
    "byte": "Byte",
    "char": "Char",
    "decimal": "Decimal",
    "double": "Double",
    "float": "Single",
    "int": "Int32",
    "long": "Int64",
    "nint": "IntPtr",
    "nuint": "UIntPtr",
    "object": "Object",
    "sbyte": "SByte",
    "short": "Int16",
    "string": "String",
    "uint": "UInt32",
    "ulong": "UInt64",
    "ushort": "UInt16",
    "void": "Void",
}


def integer(value: int) -> Special:
    """Return the expression for a literal of type `int`."""
    return Special(LITERAL, (INTEGER,), str(value))


def integer_value(written: Expression) -> int | None:
    """Return the value of an integer literal, or None for any other expression."""
    return int(written.text) if type(written) is Special and written.form == LITERAL and written.text else None


def generic_name(name: str, arity: int) -> str:
    """Return the name under which a type is looked up. Types of one name may differ in their number of parameters."""
    return f"{name}`{arity}" if arity else name
