"""How likely an `#if` branch is to be compiled. With no build to ask, the yardstick is GCC on 64-bit x86 Linux."""

from __future__ import annotations

import re
from collections.abc import Mapping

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
    rb"(?:\w*_)?(?:HAVE|HAS|CONFIG|has)_\w+|IS_ENABLED|__KERNEL__|__cplusplus|__cpp_\w+|\w*_LINUX"
)
_COMPARISONS = (b"<", b"<=", b"==", b"!=", b">", b">=")
_MOST_TOKENS = 200


def likelihood(condition: bytes, defined: Mapping[bytes, int]) -> int:
    """`defined` holds, for the macros that the file itself has set so far, how likely each is to be true."""
    tokens = [token for token in _TOKEN.findall(condition)[:_MOST_TOKENS] if token not in (b"defined", b"\\")]
    if tokens == [b"0"]:
        return NEVER
    if b"defined" in condition:  # That is true even of a macro set to 0.
        defined = {token: LIKELY for token in tokens if token in defined}
    return _any(tokens[::-1], defined)


def _any(tokens: list[bytes], defined: Mapping[bytes, int]) -> int:
    best, current = NEVER, _operand(tokens, defined)
    while tokens and (operator := tokens.pop()) != b")":
        if operator == b"||":
            best, current = max(best, current), _operand(tokens, defined)
        elif operator == b"&&":
            current = min(current, _operand(tokens, defined))
    return max(best, current)


def _operand(tokens: list[bytes], defined: Mapping[bytes, int]) -> int:
    token = tokens.pop() if tokens else b"0"
    if token == b"!":
        return -_operand(tokens, defined)
    value = _any(tokens, defined) if token == b"(" else _word(token, defined)
    if tokens[-1:] == [b"("]:
        tokens.pop()
        _any(tokens, defined)
    if tokens and tokens[-1] in _COMPARISONS:
        operator, is_zero = tokens.pop(), tokens[-1:] == [b"0"]
        _operand(tokens, defined)
        # A version is taken to be recent.
        if operator in (b"<", b"<=") or (operator == b"==" and is_zero):
            return UNLIKELY if value > 0 else LIKELY
    return value


def _word(word: bytes, defined: Mapping[bytes, int]) -> int:
    if word[:1].isdigit():
        return UNLIKELY if word == b"0" else LIKELY
    if known := defined.get(word):
        return known
    if _HERE.fullmatch(word):
        return THIS_PLATFORM
    if _ELSEWHERE.fullmatch(word):
        return OTHER_PLATFORM
    return LIKELY if _USUALLY_SET.fullmatch(word) else UNLIKELY
