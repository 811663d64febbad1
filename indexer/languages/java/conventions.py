from ..conventions import Conventions

CONVENTIONS = Conventions(
    members_reach_functions=False,
    standard=r"javax?\.|(?:String|StringBuilder|Integer|Long|Double|Boolean|Character|Math|System|Class|Thread)$",
    inert_bases=r"Object|Serializable|Cloneable|Enum|Record|(?:Auto)?Closeable|Flushable|Comparable|Iterable",
    inert_decorators="Override|Deprecated|SuppressWarnings|SafeVarargs|FunctionalInterface|Nullable|Nonnull|NonNull|"
    "NotNull|CheckReturnValue|CanIgnoreReturnValue|VisibleForTesting|Contract|Beta",
    entry_functions="main|premain|agentmain",
    implicit_methods="toString|equals|hashCode|clone|finalize|(?:read|write)Object|readResolve|writeReplace|"
    "close|flush|compareTo|iterator|spliterator|forEach",
    reflection=r"getClass(\(\))\.get(?:Declared)?Methods\(",
    accessor=r"(?:get|set|is)([A-Z]\w*)",
    listing=r"\nimport [^\n;]*",
)
