"""How likely an `#if` branch is to be compiled. With no build to ask, the yardstick is GCC on 64-bit x86 Linux."""

from __future__ import annotations

import re
from collections.abc import Mapping
from operator import eq, ge, gt, le, lt, ne

# Ordered so that `and` is `min`, `or` is `max`, and `not` changes the sign.
NEVER, OTHER_PLATFORM, UNLIKELY, LIKELY, THIS_PLATFORM = -3, -2, -1, 1, 2

_TOKEN = re.compile(rb"\w+|&&|\|\||[<>=!]=|\S")
_HERE = re.compile(rb"_*(?:linux|gnu_linux|unix|GNUC|GLIBC|x86_64|amd64|ELF|STDC|STDC_VERSION|LP64)_*")
_ELSEWHERE = re.compile(
    rb"(?:\w*_)?(?:WIN(?:32|64|DOWS|CE)?|MSC_VER|MSVC|MINGW\d*|CYGWIN|APPLE|MACH|MACOSX?|DARWIN|IOS|ANDROID|\w*BSD"
    rb"|DragonFly|sun|SOLARIS|AIX|MVS|PASE|hpux|HAIKU|QNX\w*|Fuchsia|EMSCRIPTEN|wasi|VMS|OS2|MSDOS|BORLANDC|WATCOMC"
    rb"|clang|INTEL_COMPILER|arm|aarch64|powerpc\d*|s390x?|mips|riscv|sparc|i386)_*",
    re.IGNORECASE,
)
_USUALLY_SET = re.compile(
    rb"(?:\w*_)?(?:HAVE|HAS|CONFIG|has)_\w+|IS_ENABLED|__KERNEL__|_POSIX_\w+|CLOCK_\w+|__cplusplus|__cpp_\w+|\w*_LINUX"
)
# Among those, a kernel's options for debugging and for small or real-time systems.
_SELDOM_SET = re.compile(
    rb"HAVE_ARCH|^CONFIG_(?:DEBUG_(?!FS|KERNEL|BUGVERBOSE)|PROVE_|LOCKDEP|LOCK_STAT|TRACE_IRQFLAGS|K[ACM]SAN|UBSAN"
    rb"|PREEMPT_RT|SLOB|TINY_|X86_32|UML|CPU_BIG_ENDIAN|TRACE_BRANCH)"
)
_COMPARISONS = {b"<": lt, b"<=": le, b"==": eq, b"!=": ne, b">": gt, b">=": ge}
_NUMBER = re.compile(rb"[0-9]{1,18}")
_MOST_TOKENS = 200


def likelihood(condition: bytes, defined: Mapping[bytes, bytes]) -> int:
    """Rate a condition, given the bodies of the macros that the file has probably `defined` so far."""
    tokens = [token for token in _TOKEN.findall(condition)[:_MOST_TOKENS] if token != b"\\"]
    return NEVER if tokens == [b"0"] else _disjunction(tokens[::-1], defined)


def _disjunction(tokens: list[bytes], defined: Mapping[bytes, bytes]) -> int:
    best, current = NEVER, _operand(tokens, defined)
    while tokens and (operator := tokens.pop()) != b")":
        if operator == b"||":
            best, current = max(best, current), _operand(tokens, defined)
        elif operator == b"&&":
            current = min(current, _operand(tokens, defined))
    return max(best, current)


def _operand(tokens: list[bytes], defined: Mapping[bytes, bytes]) -> int:
    token = tokens.pop() if tokens else b"0"
    if token == b"!":
        return -_operand(tokens, defined)
    if token == b"defined":
        is_set = next((name for name in tokens[:-3:-1] if name != b"("), b"") in defined
        value = _operand(tokens, defined)
        return LIKELY if is_set else value
    written = defined.get(token, token)
    value = _disjunction(tokens, defined) if token == b"(" else _word(written, token in defined)
    if tokens[-1:] == [b"("]:
        tokens.pop()
        _disjunction(tokens, defined)
    if len(tokens) < 2 or tokens[-1] not in _COMPARISONS:
        return value
    compare, other = _COMPARISONS[tokens.pop()], defined.get(tokens[-1], tokens[-1])
    _operand(tokens, defined)
    if _NUMBER.fullmatch(written) and _NUMBER.fullmatch(other):
        return LIKELY if compare(int(written), int(other)) else UNLIKELY
    # A version is taken to be recent, and a macro that is not set is 0.
    if compare in (lt, le) or (compare is eq and other == b"0"):
        return UNLIKELY if value > 0 else LIKELY
    return value


def _word(word: bytes, is_set: bool) -> int:
    if is_set or word[:1].isdigit():
        return UNLIKELY if word == b"0" else LIKELY
    if _HERE.fullmatch(word):
        return THIS_PLATFORM
    if _ELSEWHERE.fullmatch(word):
        return OTHER_PLATFORM
    return LIKELY if _USUALLY_SET.fullmatch(word) and not _SELDOM_SET.search(word) else UNLIKELY
