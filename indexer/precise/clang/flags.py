"""The flags on a compiler's command line that affect parsing.

Only listed flags are kept, so no flag that loads a plug-in, writes a file or starts a program gets through.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...languages import language_of
from .database import CompileCommand, absolute

C_SUFFIXES = (".c",)
CPP_SUFFIXES = (".cc", ".cpp", ".cxx", ".c++", ".C")

FORCED_INCLUDES = ("-include", "-imacros")
SEARCH_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter", "-iframework", "-F")
SYSTEM_ROOTS = ("-isysroot", "--sysroot")

_PATH_FLAGS = (*FORCED_INCLUDES, *SEARCH_FOLDERS, *SYSTEM_ROOTS)
_VALUE_FLAGS = ("-D", "-U", "-x", "-o")
_IGNORED_WITH_VALUE = frozenset(
    {"-MF", "-MT", "-MQ", "-MJ", "-Xlinker", "-Xassembler", "-arch", "-include-pch", "-ivfsoverlay", "-mllvm"}
)
_FORWARDING = ("-Xclang", "-Xpreprocessor")
_DIALECT = re.compile(
    r"-std=[\w+:]+|-ansi|-pthread|-nostdinc(\+\+)?|-undef|-trigraphs|-O[0-3sgz]?"
    r"|-f(no-)?(exceptions|rtti|(un)?signed-char|short-(wchar|enums)|ms-(extensions|compatibility)|declspec|blocks"
    r"|builtin|freestanding|char8_t|gnu89-inline|gnu-keywords|asm|operator-names|access-control|sized-deallocation"
    r"|aligned-(new|allocation)|dollars-in-identifiers|fast-math|PI[CE]|pi[ce])"
    r"|-f(template-depth|constexpr-depth|constexpr-steps|bracket-depth)=\d+"
)
_MACHINE = re.compile(r"--target=[\w.-]+|-m(?!llvm)[\w.+=-]+")
_COMPILER = re.compile(r"(?:.*-)?(?P<name>cc|gcc|clang|icc|icx|cl|(?:c|g|clang)\+\+|icpc|icpx)(?:-[\d.]+)?(?:\.exe)?")
_MSVC_FLAGS = {"/I": "-I", "/D": "-D", "/U": "-U", "/FI": "-include", "/external:I": "-isystem", "/Fo": "-o"}
_LANGUAGES = {"c": "c", "c-header": "c", "c++": "c++", "c++-header": "c++"}


class Flags(NamedTuple):
    """The parts of a compile command that affect parsing and linking."""

    language: str
    """The language as `-x` spells it. Empty for a file that is neither C nor C++."""
    dialect: tuple[str, ...] = ()
    machine: tuple[str, ...] = ()
    """The processor's flags, held apart because libclang may not know them and can usually do without."""
    paths: tuple[tuple[str, str], ...] = ()
    """Each flag with its path as written."""
    program: str = ""
    """A key shared by units that seem to be linked together. Empty when the build does not say."""


def parsing_flags(command: CompileCommand) -> Flags:
    compiler = _compiler(command.words)
    language = language_of_unit(command.file)
    if language and compiler.endswith(("++", "pc", "px")):
        language = "c++"
    dialect: list[str] = []
    machine: list[str] = []
    paths: list[tuple[str, str]] = []
    output = command.output
    words = map(_from_msvc, command.words[1:]) if compiler == "cl" else _unwrapped(iter(command.words[1:]))
    for flag, value in _options(words):
        if flag in _PATH_FLAGS:
            paths.append((flag, value))
        elif flag == "-x":
            language = _LANGUAGES.get(value, "")
        elif flag == "-o":
            output = value
        elif flag in _VALUE_FLAGS or _DIALECT.fullmatch(flag):
            dialect.append(flag + value)
        elif _MACHINE.fullmatch(flag):
            machine.append(flag)
    # A compiler only warns of a standard meant for the other language; libclang refuses the unit.
    dialect = [flag for flag in dialect if not flag.startswith("-std=") or ("++" in flag) == (language == "c++")]
    return Flags(language, tuple(dialect), tuple(machine), tuple(paths), _program(command.directory, output))


def language_of_unit(path: str) -> str:
    return "c" if path.endswith(C_SUFFIXES) else "c++" if path.endswith(CPP_SUFFIXES) else ""


def is_unity(path: str) -> bool:
    """Return whether a generated source is one that includes the real ones."""
    return "unity" in posixpath.basename(path).lower()


def is_includable(path: str) -> bool:
    """Return whether `path` may be a header, which can have any name but that of another language's source."""
    language = language_of(path)
    return language is None or language.grammar in ("c", "cpp")


def _compiler(words: list[str]) -> str:
    """Return the compiler's name, looking past wrappers such as ccache and `env NAME=value`."""
    for word in words:
        if not word.startswith("-") and (known := _COMPILER.fullmatch(re.split(r"[\\/]", word)[-1].lower())):
            return known["name"]
    return ""


def _unwrapped(words: Iterator[str]) -> Iterator[str]:
    for word in words:
        if word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif word not in _FORWARDING:
            yield word


def _from_msvc(word: str) -> str:
    spelled = "/" + word[1:] if word.startswith("-") else word
    if spelled.startswith("/std:"):
        return "-std=" + spelled.removeprefix("/std:").replace("latest", "23")
    return next((ours + spelled[len(its) :] for its, ours in _MSVC_FLAGS.items() if spelled.startswith(its)), word)


def _options(words: Iterator[str]) -> Iterator[tuple[str, str]]:
    for word in words:
        if word in _IGNORED_WITH_VALUE:
            next(words, "")
        elif word in ("-target", "--target"):
            yield f"--target={next(words, '')}", ""
        elif flag := next((flag for flag in (*_PATH_FLAGS, *_VALUE_FLAGS) if word.startswith(flag)), None):
            if value := word[len(flag) :].removeprefix("=") or next(words, ""):
                yield flag, value
        else:
            yield word.replace("--std=", "-std="), ""


def _program(directory: str, output: str) -> str:
    """Return the folder of the target that `output` belongs to: `NAME.dir` in CMake, or `NAME.p` in Meson."""
    folder = posixpath.dirname(absolute(directory, output)) + "/"
    target = re.match(r".*?\.(?:dir|p)/", folder) if output else None
    return target[0] if target else ""
