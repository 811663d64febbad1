from ..conventions import Conventions

CONVENTIONS = Conventions(
    standard=r"System(?:\.|$)|(?:string|int|long|double|bool|char)$",
    inert_bases="object|Object",
    decorator=r"(?:^|(?<=\]))\s*\[([^\]]+)",
    inert_decorators="Obsolete|MethodImpl|Pure|Conditional|SuppressMessage|EditorBrowsable|Debugger\\w+|Flags|"
    "DoesNotReturn|MemberNotNull\\w*|NotNull\\w*|MaybeNull\\w*|ExcludeFromCodeCoverage",
    entry_functions="Main",
    implicit_methods="ToString|Equals|GetHashCode|Dispose(?:Async)?|Get(?:Async)?Enumerator|MoveNext(?:Async)?|Add|"
    r"Deconstruct|GetAwaiter|GetResult|Select|SelectMany|Where|Configure(?:Services)?|Invoke(?:Async)?|this\b.*|~.*|"
    r"operator\b.*",
    entry_header=r"\boperator\b|~",
    reflection=r"GetMethod(?:s\(|\(\w+[,)])",
)
