from functools import partial

from ..spec import Language

_CPP_SUFFIXES = tuple(".cc .cpp .cxx .c++ .C .hh .hpp .hxx .h++ .ipp .inl .tcc .tpp .cppm .cu .cuh".split())
_c_like = partial(Language, separator="::", global_names=True, infers_returns=True)

C = _c_like("c", __name__, "c", (".c", ".h"))
CPP = _c_like(
    "cpp",
    __name__,
    "cpp",
    _CPP_SUFFIXES,
    queries=("queries.scm", "cpp.scm"),
    family="c",
    overloading=True,
    infers_from_uses=True,
)
LANGUAGES = (C, CPP)
