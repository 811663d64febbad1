from ..conventions import Conventions

CONVENTIONS = Conventions(
    members_reach_functions=False,
    names_reach_methods=False,
    standard=r"(?:std|core|alloc)(?:::|\.|$)|(?:String|Vec|Option|Result|Box|str|char|bool|[iuf](?:\d+|size))(?:::|\.|$)",
    decorator=r"#\[([^\]]+)",
    inert_decorators="inline|cold|must_use|allow|expect|warn|deny|forbid|doc|cfg|deprecated|track_caller|repr|skip|"
    "non_exhaustive|macro_export|target_feature",
    conditional_import=r"#\[cfg\((?!test\))[^\]]*\]\s*(?:pub\S* )?use [^;]*",
    entry_header=r"\bextern\b",
    pasted_name=r"\[<\s*(\w*+)[^>\]\n]{0,80}?(?:(?<![$:\w])(\w+))?\s*>\]",
    extends_standard_types=True,
)
