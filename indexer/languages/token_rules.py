"""The table that a language's tokens.py fills in, so that anchors can tell its code from its formatting.

Every default is the safe one: with an empty table, only white space and comments are formatting.

Fields hold words separated by spaces. A *type* is a node type of the grammar. A *slot* is `type.field`, for the
children in that field, or a bare `type`, for its children that are in no field.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec

from .spec import Language


@dataclass(frozen=True, eq=False)
class TokenRules:
    # Layout
    directives: str = ""
    """A pattern for the start of comments that are code."""
    ignored: str = ""
    """Types that mean nothing once the tree is known, such as an optional `;`."""
    never_ignored_in: str = ""
    """Types whose children all count."""
    docstrings_in: str = ""
    """Types in which a string that stands alone is a comment."""
    trailing_commas: bool = False
    """Whether a comma that ends a list is formatting."""
    one_element_tuples: str = ""
    """Types in which a lone comma is code all the same."""
    groups: str = ""
    """Types that only put parentheses around something."""
    needed_groups: str = ""
    """Slots in which parentheses mean more than the tree shows, and types and operators around which they do."""
    own_parentheses: str = ""
    """The slot of a call's arguments, and the types whose parentheses may serve as the call's too."""
    optional_braces: str = ""
    """Slots in which braces around one expression are only a way to wrap it."""
    leading_operators: str = ""
    """Types that may start with their operator, as in `| A | B`."""
    optional_parentheses: str = ""
    """Types that may be written with or without parentheses."""
    optional_arguments: str = ""
    """Types in which empty `arguments` may be left out, as in `new A()`."""
    spelled_out_brackets: str = ""
    """Types that may be written `[…]`, or as a keyword and `(…)`."""
    caseless: str = ""
    """Types whose text means the same in any case. If there is one, keywords do too."""
    tuples: str = ""
    """Types that are different spellings of a tuple."""
    lone_parameters: str = ""
    """Types for the `(x)` of a lambda that may also be written `x`."""
    prose: str = ""
    """Types of text in which a line break is a space."""
    verbatim: str = ""
    """Types in which every byte counts. Any type named like a string is, unless `strings` lists it."""
    wrongly_continued: str = ""
    """Types that the grammar lets run on into the next line, even where the language starts a new statement there."""
    statement_starts: str = ""
    """A pattern for the start of a line that is `wrongly_continued`."""
    free_form: bool = False
    """Whether line breaks mean nothing, even where the grammar is lost, and comments are C's."""
    blanked_code: bool = False
    """Whether the text that no node covers may be code, in which the spaces around signs are formatting."""
    often_misparsed: bool = False
    """Whether good code is expected to trip the grammar, so that a syntax error does not make an anchor unsure."""
    overloads: bool = False
    """Whether functions of one name are told apart by their parameters."""

    # Code that changes no behaviour
    type_hints: str = ""
    """Types that only a type checker reads."""
    attributes: str = ""
    """Types of annotations, attributes and decorators."""
    idle_attributes: str = ""
    """A pattern for the start of those that only a compiler or a linter heeds."""

    # Literals
    numbers: str = ""
    leading_zero_is_octal: bool = False
    strings: str = ""
    """Types of strings that have C-like escapes, unless they are raw."""
    characters: str = ""
    raw: str = ""
    """A pattern for the start of a string without escapes."""
    raw_in: str = ""
    """Slots in which any string is raw."""
    idle_prefixes: str = ""
    """The prefix letters that do not change a string's type."""
    holes: str = ""
    """Types of interpolated code inside a string."""
    named_in_strings: str = ""
    """A pattern whose group is a variable that a plain string uses."""
    adjacent_strings: str = ""
    """Types that join strings written side by side."""
    sums: str = ""
    """Types in which `+` joins strings."""
    byte_escapes: bool = False
    """Whether `\\xe9` is a byte, and not the letter `\\u00e9`."""
    lenient_escapes: bool = False
    """Whether an unknown escape keeps its backslash."""
    indented_blocks: bool = False
    """Whether a string in triple quotes loses its common indentation."""

    # Local variables. A name that is used anywhere outside the reach of its bindings is never taken for a local.
    variables: str = "identifier"
    bindable: str = r"(?!_$)"
    """A pattern for the start of a name that a pattern can bind."""
    functions: str = ""
    """Types that open a scope: functions and lambdas."""
    blocks: str = ""
    comprehensions: str = ""
    """Blocks whose variables are used before they are bound."""
    classes: str = ""
    """Scopes whose variables are members."""
    block_locals: str = ""
    """Slots that bind from there to the end of the scope. List the parameters of lambdas, and no others."""
    function_locals: str = ""
    """Slots that bind throughout the function."""
    maybe_locals: str = ""
    """Slots that bind like `block_locals` when one of `declarers` stands beside them."""
    declarers: str = ""
    declarations: str = ""
    """Types whose value is in no field: what follows their `=` does not see the names that they bind."""
    patterns: str = ""
    """Slots that pass a binding on to the names inside."""
    members: str = ""
    """Slots whose name is no variable."""
    member_signs: str = ". ::"
    """Tokens after which a name is no variable."""
    shorthands: str = ""
    """Pairs `short=long` of types, where `{x}` is short for `{x: x}`."""
    pinned: str = ""
    """Types and slots whose names mean something elsewhere, so that renaming them is a change."""
    initializers: str = ""
    """Types whose children may be `name = value`, where the name is pinned because it is a member's."""
    token_soup: str = ""
    """Types of unparsed tokens, in which a name may be a key."""
    reflection: str = ""
    """Words that can reach variables by name. A function that holds one has no locals."""


NO_RULES = TokenRules()


@cache
def token_rules(language: Language) -> TokenRules:
    return language.module("tokens").TOKENS if find_spec(f"{language.package}.tokens") else NO_RULES


@cache
def listed(words: str) -> frozenset[str]:
    return frozenset(words.split())
