from ..conventions import Conventions

CONVENTIONS = Conventions(
    standard=r"(?:javax?|kotlin)\.|\.?->$|(?:String|Int|Long|Double|Boolean|Char)$",
    accessor=r"(?:get|set|is)([A-Z]\w*)",
    decorator=r"(?<![\w\"'])@([\w.:]+|\[)",
    inert_bases="Any|Serializable|Enum",
    inert_decorators="Deprecated|Suppress|JvmStatic|JvmOverloads|JvmField|JvmName|JvmInline|Throws|"
    "CheckReturnValue|Nullable|NonNull|NotNull|JvmSynthetic|Synchronized|Volatile|Transient|OptIn|PublishedApi|VisibleForTesting",
    implicit_methods="toString|equals|hashCode|finalize",
    entry_header=r"\boperator\b",
    sealed_methods=r"(?![^(]*\boverride\b)",
    listing=r"\nimport [^\n;]*",
)
