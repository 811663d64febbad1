from ..conventions import Conventions

CONVENTIONS = Conventions(
    declares_apart=True,
    expands_macros=True,
    members_reach_functions=False,
    standard=r"std(?:::|\.|$)",
    inert_bases="enable_shared_from_this",
    decorator=r"(?:__attribute__\s*\(\(|\[\[(?:gnu::)?)\s*(constructor|destructor|interrupt|section|used)",
    entry_functions=r"w?main|w?WinMain|DllMain|_start|LLVMFuzzer\w+|Java_\w+|JNI_On\w+|PyInit_\w+|luaopen_\w+|"
    r"operator\b.*|swap|begin|end",
    implicit_methods=r"~.*|lock|unlock|try_lock|push_back|allocate|deallocate|await_\w+|"
    r"return_v(?:oid|alue)|yield_value|(?:initial|final)_suspend|get_return_object\w*|unhandled_exception",
    comments_and_strings=r"/\*(?s:.*?)\*/|//[^\n]*|#[ \t]*(?:include|pragma[ \t]+once|error|warning)[^\n]*"
    r"""|'(?<!\w')(?:\\.|[^'\\\n]){1,8}'|"((?:[^"\\\n]++|\\(?s:.))*+)["]"""
    r"|\(cleanup\s*\((\w+)",
    keywords="void char int float double bool size_t true false NULL this auto define defined ifdef ifndef endif undef",
    strings_reach_methods=False,
)
