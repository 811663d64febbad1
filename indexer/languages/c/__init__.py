from ..spec import Language

C = Language("c", __name__, "c", (".c", ".h"), separator="::", global_names=True, infers_returns=True)
CPP = Language(
    "cpp",
    __name__,
    "cpp",
    (".cc", ".cpp", ".cxx", ".c++", ".C", ".hh", ".hpp", ".hxx", ".h++", ".ipp", ".inl", ".tcc", ".tpp", ".cppm"),
    queries=("queries.scm", "cpp.scm"),
    separator="::",
    global_names=True,
    family="c",
    overloading=True,
    infers_returns=True,
)
LANGUAGES = (C, CPP)
