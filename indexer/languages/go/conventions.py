from ..conventions import Conventions

CONVENTIONS = Conventions(
    implicit_interfaces=True,
    members_reach_functions=False,
    names_reach_methods=False,
    standard=r"(?:json|xml|http|filepath|exec|rand|slices|maps|atomic|utf8|flag|url|bufio|bytes|context|errors|fmt|io|log|math|net|os|path|reflect|regexp|sort|strconv|strings|sync|"
    r"testing|time|unicode)(?:[./]|$)",
    entry_functions=r"main|init|(?:Test|Benchmark|Example|Fuzz)(?:[^a-z]\w*)?",
    implicit_methods=r"(?:Go)?String|Error|Unwrap|Is|As|Format|Len|Less|Swap|Push|Pop|Read\w*|Write\w*|Close|Seek|"
    r"Flush|ServeHTTP|RoundTrip|(?:Unm|M)arshal\w+|Gob\w+|Scan|Value|Set|Open|Stat|Lock|Unlock|LogValue|"
    r"Accept|(?:Local|Remote)?Addr|(?:Set\w*)?Deadline|Done|Err|Timeout|Temporary|Hijack|Sum|BlockSize",
    entry_header=r"//export |//go:(?:linkname|wasmexport) ",
    hidden_methods=r"func \([^)]*\) [a-z_]",
    sealed_methods=r"func \([^)]*\) [a-z_]",
    # The comment before `import "C"` is C code.
    embedded_code=r'\n(?://go:linkname .*|(?:/\*(?:[^*/]++|\*(?!/)|/(?!\*))*+\*/\s*|\n(?://.*\n)++)import "C")',
    handed_over=r"(?:_ +\w+\.\w+ += \(?|\) \(?\w+\.\w+(?:, error\))? \{\s*return )(?:[*&]|new\()?(\w+)[{)]",
)
