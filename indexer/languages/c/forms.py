"""The traits, expression forms and reserved names that the extractor of C and C++ records and its resolver reads."""

from __future__ import annotations

from ....core.code import SymbolKind
from ...extraction.expressions import Builtin, Expression, FunctionType, Member, Special
from ...linking.mentions import MentionKind

# Reading a member from its enum is slow, and these are needed at every site.
MACRO, FIELD, FUNCTION = SymbolKind.MACRO, SymbolKind.FIELD, SymbolKind.FUNCTION

# Traits.
INTERNAL = "internal"
"""Static, or in an anonymous namespace."""
WEAK = "weak"
"""A function that the linker drops if another file defines its name."""
STATIC = "static"
CONST = "const"
VIRTUAL = "virtual"
PURE = "pure"
EXPLICIT = "explicit"
SPECIALIZED = "specialized"
MUTABLE = "mutable"
UNDEDUCED = "undeduced "
"""Put before the name of a template's parameter that each call must give, as no argument or default does."""
TAKES_ARGUMENTS = "takes arguments"
"""A function-like macro."""
UNDEFINED = "undefined"
"""A macro that its file takes back with `#undef`."""
IN_MACRO_NAMESPACE = "macro namespace"
"""In a file where a macro opens a namespace, so that its true namespace is not known."""
UNLIKELY = "unlikely"
"""In an `#if` branch that a default build probably leaves out."""
OTHER_PLATFORM = "other platform"
"""In an `#if` branch for another system or compiler."""
WHEN, UNLESS = "when ", "unless "
"""Followed by a macro's name: in a branch of `#ifdef` on that name, which the file itself does not define."""
OFF = "off"
"""A macro that stands for 0."""

# Forms of `Special`. `CONST` is one too.
DEREFERENCE = "*"
ARROW = "->"
SCOPE = "::"
OPERATOR = "operator"
RVALUE = "&&"
DECLTYPE = "decltype"
PASTED = "##"
INITIALIZED = "initialized"
PARAMETER = "parameter"
"""The class that a call takes at the position `text`, where a list in braces is passed."""
STORE = "="
"""A function, and the slot that a pointer to it is stored in."""
SLOT = "{}"
"""A place in a list of values. `text` holds the positions and field names that lead there."""

# Reserved names in a scope. `<unlikely>` and `<other platform>` are two more, and hold the spans of `#if` branches.
INCLUDES = "<includes>"
"""Every include. In a header, this name followed by a base name holds the includes that end with that base name."""
QUOTED_INCLUDES = "<quoted includes>"
CONSTRUCTORS = "<constructors>"
CONVERSIONS = "<conversions>"
EXPANSION = "<expansion>"
STORES = f"{MentionKind.BOUND}stores "
"""Followed by a function's name, this holds the file's stores of that function."""
HEADS = f"{MentionKind.BOUND}heads "
"""Followed by an argument of a macro, this holds the functions that such a use of the macro heads."""
DEFINED_NAME = "<defined name>"
"""In the scope of a macro that is a function's head: the pieces of that function's name."""
INSTANTIATIONS = f"{MentionKind.BOUND}instantiates "
"""Followed by a template's name, this holds the types in which the file gives it arguments."""
OWN_STORES = "<own stores>"
"""Like `STORES`, for a function that is private to the file, so that no other file needs to find them."""

EXPANDED = ("<expanded>",)
"""The `keywords` of a macro's use that defines functions. Those make the calls in the macro, and not the use."""

POINTER = "*"
AUTO = Builtin("auto")
VOID = Builtin("void")
INT = Builtin("int")
BOOL = Builtin("bool")
CHAR = Builtin("char")
VA_LIST = Builtin("va_list")
NULL = Builtin("nullptr")
STRING = Builtin(POINTER, (CHAR,))
_NUMBER_WORDS = frozenset("bool char short int long signed unsigned float double wchar_t char16_t char32_t".split())


def pointer_to(written: Expression) -> Expression:
    """Return the type of a pointer or an array. A function pointer counts as a function, and `auto*` as `auto`."""
    return written if written is AUTO or type(written) is FunctionType else Builtin(POINTER, (written,))


def scoped(qualifier: Expression | None, name: str) -> Member:
    """Return the expression `qualifier::name`, or `::name`."""
    return Member(Special(SCOPE, () if qualifier is None else (qualifier,)), name)


def is_number(type_name: str) -> bool:
    return type_name.rpartition(" ")[2] in _NUMBER_WORDS


def number(text: str) -> Expression:
    """Return the type of a numeric literal."""
    text = text.lower()
    if not text.startswith("0x") and ("." in text or "e" in text):
        return Builtin("float" if text.endswith("f") else "double")
    suffix = text[len(text.rstrip("ul")) :]
    return Builtin(("unsigned " if "u" in suffix else "") + ("long" if "l" in suffix else "int")) if suffix else INT
