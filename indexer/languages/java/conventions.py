from ..conventions import Conventions

CONVENTIONS = Conventions(
    members_reach_functions=False,
    standard=r"javax?\.|(?:String|StringBuilder|Integer|Long|Double|Boolean|Character|Math|System|Class|Thread)$",
    inert_bases=r"Object|Serializable|Cloneable|Enum|Record",
    inert_decorators="Override|Deprecated|SuppressWarnings|SafeVarargs|FunctionalInterface|Nullable|Nonnull|NonNull|"
    "NotNull|CheckReturnValue|CanIgnoreReturnValue|VisibleForTesting|Contract|Beta",
    entry_functions="main|premain|agentmain",
    implicit_methods="toString|equals|hashCode|clone|finalize|(?:read|write)Object|readResolve|writeReplace",
    reflection=r"get(?:Declared)?Method(?:s\(|\(\w+[,)])",
)
