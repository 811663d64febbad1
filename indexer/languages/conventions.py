"""What a language does with no call written, and what else decides whether an answer in it is exact."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from . import all_languages

_NOTHING = r"(?!)"


@dataclass(frozen=True)
class Conventions:
    """The `CONVENTIONS` of a language's conventions.py. Each default errs on the side of doubt, where it can.

    The strings are regular expressions. One for a name must match all of it.
    """

    duck_typed: bool = False
    """Whether any object with the right members can stand in for a value of a declared or inferred type."""
    implicit_interfaces: bool = False
    """Whether a type can satisfy an interface without naming it."""
    members_reach_functions: bool = True
    """Whether `value.name` can mean a free function, as it does if a module is a value or a function an extension."""
    names_reach_methods: bool = True
    """Whether a bare name can mean a method."""
    hoists_functions: bool = False
    """Whether a function that is defined inside another can be called from elsewhere."""
    strings_reach_methods: bool = True
    """Whether a method can be found by a string that holds its name."""
    declares_apart: bool = False
    """Whether a function may be declared in one file and defined in another."""
    expands_macros: bool = False
    """Whether the user of a macro counts as a caller of what the macro calls."""
    checks_overloads: bool = False
    """Whether linking itself leaves a call in doubt if it may mean another overload than the one that it chose."""
    ignores_case: bool = False
    """Whether the names of functions and types match in any case."""
    standard: str = _NOTHING
    """The start of the modules, types and built-in names that come with the language."""
    inert_bases: str = _NOTHING
    """The last names of outside bases that call no method of a subtype, apart from `implicit_methods`."""
    known_bases: tuple[tuple[str, str], ...] = ()
    """The last names of outside bases, each with the only methods that a subtype can override."""
    sealed_methods: str = r"[^(]*\b(?:private|static)\b"
    """The start of the signatures of the methods that override nothing, and that no library can call."""
    hidden_methods: str = r"[^(]*\b(?:private|protected)\b"
    """The start of the signatures of the methods that a computed name reaches only from within their class."""
    accessor: str = _NOTHING
    """The names of the methods that other languages and templates read as a property, whose name is in the group."""
    decorator: str = r"(?<![\w\"'])@(?!interface\b)([\w.:]+)"
    """A decorator, annotation or attribute in the text before a definition's name. Its group holds the names."""
    inert_decorators: str = _NOTHING
    """The last names of the decorators that hand a definition to nobody."""
    entry_functions: str = "main"
    """The names of the functions and methods that the language or a runner calls."""
    implicit_methods: str = _NOTHING
    """The names of the methods that the language or its library calls, whatever their class inherits."""
    entry_header: str = _NOTHING
    """What marks a definition as called from outside, in the text from the start of its line to its name."""
    reflection: str = ""
    """Code that picks a function of its file by a wholly computed name or, if a group matches, a method of `self`."""
    embedded_code: str = ""
    """A comment or a string that holds code, which would otherwise pass for prose."""
    command_in_string: str = ""
    """The words in a string that would be commands if it were run, even though it reads like a sentence."""
    pasted_name: str = ""
    """A name that a macro puts together, with its fixed start and end in two groups."""
    handed_over: str = ""
    """Code that gives an object a type from another package, with the name of the object's type in the group."""
    extends_standard_types: bool = False
    """Whether a method of the repository can be called on a value whose type comes with the language."""
    extensions_add_bases: bool = False
    """Whether an extension of a type can give it a base whose methods the type has already."""
    listing: str = ""
    """A list of imported or exported names, whose names are not all sites."""
    conditional_import: str = ""
    """An import that some builds leave out, where linking follows only one meaning of its names."""
    destructures: bool = False
    """Whether a pattern in braces, as in `{ save } = store`, reads members."""
    comments_and_strings: str = ""
    """For a language whose tree hides them: a comment, or a string with its content in the group."""
    keywords: str = ""
    """The reserved words that the grammar does not list, apart by spaces."""


@cache
def conventions_of(name: str) -> Conventions:
    """Return the conventions of a language, or else of its family, or else the defaults."""
    language = all_languages().get(name)
    if language is None:
        return Conventions()
    if find_spec(f"{language.package}.conventions"):
        return language.module("conventions").CONVENTIONS
    return conventions_of(language.family) if language.family != name else Conventions()
