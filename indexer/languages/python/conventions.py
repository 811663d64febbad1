import builtins
import sys

from ..conventions import Conventions

# What `site` and an interactive session add differs between processes.
_BUILT_IN = vars(builtins).keys() - {"_", "copyright", "credits", "exit", "help", "license", "quit"}

CONVENTIONS = Conventions(
    duck_typed=True,
    names_reach_methods=False,
    standard=rf"(?:{'|'.join(sorted({*sys.stdlib_module_names, *_BUILT_IN}))})(?:\.|$)",
    inert_bases="object|ABC|Generic|Protocol|NamedTuple|TypedDict|BaseException|Exception|[A-Z][a-z]+Error",
    inert_decorators="staticmethod|classmethod|abstractmethod|overload|override|final|wraps|cache|lru_cache|"
    "contextmanager|asynccontextmanager|dataclass|total_ordering|runtime_checkable|unique|deprecated|no_type_check",
    entry_functions="main|__getattr__|__dir__|pytest_\\w+|load_tests|(?:setUp|tearDown)Module|(?:lambda_)?handler",
    implicit_methods=r"(?!__init__$)__\w+__|_\w+_|read|readline|readinto|write|flush|close|fileno|seek|tell|keys",
    reflection=r"getattr\((self|cls), *(?:(?!f[\"']_*[^\W_])\w|[\"']_+[\"'%{])[^()\n]*\)"
    r"(?:\(|(?=(?s:.{0,300}?)\b(?:f|fn|func\w*|\w*meth\w*|handler)\())|"
    r"getattr\(sys\.modules\[__name__\]|(?:globals|locals|vars)\(\)(?:\[|\.get\()(?!f?[\"'])",
    known_bases=(
        ("Thread", "run|start|join"),
        ("TestCase", r"(?:test|assert|setUp|tearDown|run|fail)\w*|id|debug|shortDescription"),
        *((kind.__name__, "|".join(dir(kind))) for kind in (dict, list, set, frozenset, tuple, str, bytes, int)),
    ),
    sealed_methods=r"(?:async )?def __\w*[^\W_]\(",
    listing=r"__all__\b[^=\n]*=\s*[\[(][^\])]*",
)
