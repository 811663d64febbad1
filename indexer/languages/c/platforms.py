"""What a path says of the builds that use it. The default build is taken to be for 64-bit x86 Linux."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

_WINDOWS = "windows"
_SAME_AS = {"win": _WINDOWS, "win32": _WINDOWS, "win64": _WINDOWS, "w32": _WINDOWS, "msvc": _WINDOWS, "osx": "darwin"}
_OTHER = frozenset(
    "windows mingw cygwin darwin mac macos macosx apple ios android bsd freebsd netbsd openbsd dragonfly kqueue sunos "
    "solaris aix ibmi os390 zos hpux haiku hurd qnx fuchsia vms os2 wasm emscripten arm arm64 aarch64 mips ppc powerpc "
    "riscv s390 sparc".split()
)
_NATIVE = {"linux": 2, "epoll": 2, "x86": 2, "amd64": 2, "unix": 1, "posix": 1}
_STUBS = frozenset({"no", "none", "null", "stub", "stubs", "dummy", "fake", "mock", "generic", "fallback"})
_AUXILIARY = frozenset("test tests testing unittest example examples samples tools contrib fuzz bench scripts".split())
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cu")
# Portable projects carry their own copies of these, for systems that lack them.
LIBRARY_FUNCTIONS = frozenset(
    "arc4random arc4random_buf asprintf basename bcopy bzero calloc clock_gettime close daemon dirname epoll_create "
    "epoll_ctl epoll_wait explicit_bzero fnmatch free freeaddrinfo fsync getaddrinfo getcwd getdelim getenv getline "
    "getnameinfo getopt getopt_long getpid getrandom gettimeofday glob gmtime_r inet_aton inet_ntop inet_pton isatty "
    "localtime_r malloc memchr memcmp memcpy memmem memmove memrchr memset mkdtemp mkstemp mmap munmap nanosleep open "
    "poll pread pwrite qsort_r read realloc reallocarray realpath regcomp regexec regfree setenv sleep snprintf stpcpy "
    "strcasecmp strcasestr strchrnul strdup strerror strftime strncasecmp strndup strnlen strptime strsep strtok_r "
    "strtoll strtoull timegm unsetenv usleep vasprintf vsnprintf write".split()
) | {
    name + width
    for name in "acos acosh asin asinh atan atan2 tanh cbrt ceil copysign cos cosh exp exp2 fabs floor fmax fmin fmod "
    "frexp hypot ldexp llrint log log10 log1p log2 lrint lround modf pow rint round sin sinh sqrt tan trunc".split()
    for width in ("f", "l")
}


class Build(NamedTuple):
    """The builds that a file belongs to, going by the words in its path."""

    other_platforms: frozenset[str]
    native: int
    """How plainly it is meant for the default platform. Negative for a stub or a fallback."""
    is_auxiliary: bool
    """Whether it is a test, an example or a tool."""


@lru_cache(maxsize=20_000)
def build_of(path: str) -> Build:
    words = {_SAME_AS.get(word, word) for word in re.split(r"[/_.-]", path.lower())}
    other = words & _OTHER
    if path.endswith((".c", ".h")) and "/mac/" not in f"/{path}":
        other.discard("mac")  # More often a network address or a checksum.
    if path.startswith("arch/") and path.count("/") > 1:
        other |= {path.split("/")[1]} - _NATIVE.keys()
    native = -1 if words & _STUBS else max(_NATIVE.get(word, 0) for word in words)
    return Build(frozenset(other), native, not words.isdisjoint(_AUXILIARY))


@lru_cache(maxsize=2_000)
def platform_fit(path: str, user: str) -> int:
    """Return 1 if both files are for the same other platform, -1 if they are never built together, or else 0."""
    own, wanted = build_of(path), build_of(user).other_platforms
    if own.other_platforms:
        return 1 if own.other_platforms & wanted else -1
    return -1 if _WINDOWS in wanted and own.native > 0 else 0


def is_public(header: str, user: str) -> bool:
    """Tell whether a header lies in an `include` folder that the build of the file `user` is likely to search."""
    root, found, _ = f"/{header}".rpartition("/include/")
    return bool(found) and (f"/{user}".startswith(f"{root}/") or (root.startswith("/arch/") and root.count("/") == 2))


def is_source(path: str) -> bool:
    """Tell whether a path is that of a source file, and not of a header."""
    return path.endswith(_SOURCE_SUFFIXES)


def base_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def stem(path: str) -> str:
    return path.rpartition("/")[2].rpartition(".")[0]
