"""The forms, traits and binding names that the extractor writes into the facts and the resolver reads."""

from __future__ import annotations

from ...extraction.expressions import Builtin, Expression
from ...extraction.facts import CALLED_BY_NAME
from ...linking.mentions import MentionKind

STRING = Builtin("String")
NUMBER = Builtin("Number")
BOOLEAN = Builtin("Boolean")
PRIMITIVES: dict[str, Expression] = {"string": STRING, "number": NUMBER, "boolean": BOOLEAN}

# Prefixes of the names under which a scope binds what is not a variable, so that no bare name finds it.
# What is assigned to a path is bound under the whole path: `Shop.prototype.open`.
MEMBER = "."
STATIC_MEMBER = "::"
EXPORT = "<export>"

THIS = "this"
PROTOTYPE = "prototype"


class Marker:
    """The names that no program can bind, under which a scope keeps other facts."""

    IS_MODULE = "<module>"
    IS_BARREL = MentionKind.BOUND + "barrel"  # it has an `export *`
    GLOB = MentionKind.BOUND + "glob"  # a pattern of modules that it loads, with `*` for what is not written
    IS_ASYNC = "<async>"
    MODULE_VALUE = "<module.exports>"
    YIELDED = "<yield>"
    SPREAD = "<spread>"  # an object whose properties are copied in
    CALL = "<call>"  # a call signature, as a member
    INDEX = "<index>"  # an index signature, as a member
    BASE = "<base>"  # the prototype that a constructor function inherits from, as a member
    REQUIRED = "<require>"  # as an imported name, whatever `require` returns
    ANY_MEMBER = "<any>"  # a member that only a type from outside the repository may have
    INSTANCE = "<instance>"  # what gives members to the instances of the file's component


class Modifier:
    """The values in `Definition.traits`. Most are the keyword itself."""

    STATIC = "static"
    ASYNC = "async"
    GENERATOR = "*"
    GETTER = "get"
    SETTER = "set"
    OPTIONAL = "?"
    PRIVATE = "private"  # or protected
    SIGNATURE = "signature"  # a method of an interface or an object type
    COMPONENT = "component"  # the function that stands for a Vue, Svelte or Astro file
    COMPUTED = "computed"  # a getter among the options of a Vue component or a store
    VUE_MEMBER = CALLED_BY_NAME  # a method or a getter of a component, which Vue itself never calls
    BOUND_AS = "key="  # followed by the name that the definition is bound to, when that is not its own


class Form:
    """The forms of `Special`, each with its operands."""

    OBJECT = "object"  # its scope, then the type parameters around it
    EXPANDO = "extended"  # none; the text is a variable that has properties assigned to it
    COMMENT_OBJECT = "record"  # the types of a JSDoc object's properties; the text is their names
    TUPLE = "tuple"  # the items
    AWAITED = "awaited"  # a promise
    INDEXED = "indexed"  # a collection; the text may be a position
    KEYED = "keyed"  # a collection, or an object with a member under the computed key in the text
    LITERAL = "literal"  # none; the text is a string's
    VALUE = "value"  # an expression that stands where a type is written
    ALIAS = "alias"  # what `import A = B.C` or a JSDoc comment gives a name to
    SELF = "self"  # none
    INSTANCE = "instance"  # a constructor, then type arguments
    ARGUMENT = "argument"  # a call; the text is the position whose type is wanted
    PARAMETER = "parameter"  # a function; the text is a position
    RETURNED = "returned"  # a function
    PREDICATE = "predicate"  # the type that is tested for; the text is the parameter
    INDEXED_ACCESS = "looked_up"  # the two types of `A[B]`
    SPREAD = "spread"  # an argument that stands for any number
    VUE_INSTANCE = "vue_instance"  # a component, or its options
    TEMPLATE_NAME = "template_name"  # a component's instance; the text is a name in its template
    LOADED = "loaded"  # a module that `import()` loads, standing for its component if it has one
    STORED = "stored"  # among a function's bases: an object that holds it, and any expected type; the text is its key
    IS = "is"  # a value, and the type that a test found it to have
    IS_NOT = "is_not"
    PASSED = "passed"  # a value, and a call that may be a type guard; the text is its position there
    FAILED = "failed"
    TAGGED = "tagged"  # a value, then what its property may equal; the text is the property
    NOT_TAGGED = "not_tagged"
