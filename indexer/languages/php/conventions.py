from ..conventions import Conventions

CONVENTIONS = Conventions(
    hoists_functions=True,
    duck_typed=True,
    members_reach_functions=False,
    names_reach_methods=False,
    ignores_case=True,
    standard=r"\\(?:Date|DOM|PDO|Reflection|Spl|Closure$|Throwable$|(?:[A-Z]\w+)?(?:Exception|Error)$|SimpleXML|XML)",
    inert_bases="UnitEnum|Stringable|Traversable|stdClass|Countable|IteratorAggregate|ArrayAccess|JsonSerializable|"
    "Throwable|(?:Logic|Runtime|InvalidArgument|UnexpectedValue|BadMethodCall|Domain|OutOfBounds|Error)?Exception",
    decorator=r"#\[([^\]]+)",
    inert_decorators="Override|Deprecated|ReturnTypeWillChange|Pure|AllowDynamicProperties|SensitiveParameter",
    implicit_methods=r"(?!__construct$)__\w+|\w+Action|count|getIterator|offset(?:Get|Set|Exists|Unset)|jsonSerialize",
    sealed_methods=r"[^(]*\bprivate\b",
    reflection=r"(\$this->|self::|static::)\{?\$\w+\}?\(|\[(\$this), *\$\w+\]",
    accessor=r"(?:get|is|has)([A-Z]\w*)",
    known_bases=(("Iterator", "current|key|next|rewind|valid"), ("Serializable", "(?:un)?serialize")),
)
