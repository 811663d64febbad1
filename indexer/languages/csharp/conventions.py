from ..conventions import Conventions

CONVENTIONS = Conventions(
    checks_overloads=True,
    inert_bases="object|Object|Enum|EventArgs|I(?:Async)?Disposable|I(?:Async)?Enumerable|IEquatable",
    decorator=r"(?:^|(?<=\]))\s*\[([^\]]+)",
    inert_decorators="Obsolete|MethodImpl|Pure|Conditional|SuppressMessage|EditorBrowsable|Debugger\\w+|Flags|"
    "DoesNotReturn|MemberNotNull\\w*|NotNull\\w*|MaybeNull\\w*|ExcludeFromCodeCoverage",
    entry_functions="Main|Create(?:Web)?HostBuilder|BuildWebHost|BuildAvaloniaApp",
    implicit_methods="ToString|Equals|GetHashCode|Dispose(?:Async)?|Get(?:Async)?Enumerator|MoveNext(?:Async)?|Add|"
    r"Deconstruct|GetAwaiter|GetResult|(?:Unsafe)?OnCompleted|GetPinnableReference|Slice|Append(?:Literal|Formatted)|"
    r"Select|SelectMany|Where|Cast|(?:Group)?Join|GroupBy|(?:Order|Then)By(?:Descending)?|PrintMembers|ShouldSerialize\w+|"
    r"Configure(?:Services)?|Invoke(?:Async)?|~Finalize|operator.*",
    sealed_methods=r"(?!.*\b(?:public|override)\b)|[^(]*\bstatic\b",
)
