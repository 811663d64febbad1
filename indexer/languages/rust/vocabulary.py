"""The forms, traits and keys that Rust's extractor writes into the facts and its resolver reads."""

from ...linking.mentions import MentionKind

# Types of the library stub that the language spells with brackets.
SLICE = "Slice"
TUPLE = "Tuple"

EXTERN_PREFIX = "::"

HAS_GLOBS = MentionKind.BOUND + "globs"
"""The name that a file binds if any of its scopes has a `use …::*`."""

BLANKET = "T"
"""The name of an impl block for any type, whatever it calls that type."""


class Form:
    """The forms of `Special`, each with its operands."""

    PATH = "path"  # what stands before `::`
    QUALIFIED = "as"  # the two sides of `<Type as Trait>`
    BINDING = "binding"  # the type in `Item = Type`, among the arguments of a trait; the text is the name
    BLOCK = "block"  # its scope
    TRY = "?"  # a value; the text may name the wrapper that is taken off
    AWAIT = "await"  # a future
    INDEX = "index"  # a collection and the index
    OPERATOR = "operator"  # the left operand; the text names the operator's trait
    FIELD = "part"  # a value and the struct or variant in a pattern; the text is the field that is taken
    INFERRED = "inferred"  # a written type with `_` in it, and the value that fills the gaps
    USE = "use"  # the path that a `use` or a `mod` binds; the text is `Modifier.PUBLIC` or empty
    MACRO = "macro"  # the path of a macro; the text is its name
    MODULE_FILE = "module file"  # none; the text is the path for `mod name;`, without `.rs` unless `#[path]` gave it


class Modifier:
    """The values in `Definition.traits`."""

    PUBLIC = "pub"
    IMPL = "impl"
    VARIANT = "variant"
    TAKES_SELF = "self"
    FOR_REFERENCE = "for reference"
    EXPORTED = "macro_export"
    CFG = "#[cfg("  # followed by the rest of the attribute


def impl_name(type_name: str) -> str:
    return f"impl {type_name}"


def generic_key(name: str) -> str:
    """Return the key under which a scope binds a type parameter, apart from its members and variables."""
    return f"<type {name}>"


def module_key(path: str) -> str:
    """Return the key under which a file binds the `mod` declarations that may lead to the file at `path`."""
    return f"<mod {path.removesuffix('.rs').removesuffix('/mod').rpartition('/')[2]}>"
