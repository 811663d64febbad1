"""Damages good input. Every choice comes from `dice`, so a seed repeats a run.

No text made here is an absolute path, climbs out of a folder or is a URL.
"""

import json
import re

ODD_TEXTS = (
    *("", " ", "\n", "\r\n", "\t", "\0", "a\0b", "\x1b[2J", "\x7f", "\x85", "\u2028", "\ufeff", "\uffff", "\u202e"),
    *("\ud800", "a\udc80", "🙂", "İ", "ß", "ǆ", "e\u0301", "²", "٣", "①", "語", "-", "--help", "*", "?", "[", "[z-a]"),
    *("(", ")", "\\", "'", '"', "`", "%", "%s", "{0}", "{", "$(", "#", "!", ":", "::", "@", "@{", "^", "^{", ".", ","),
    *("<", "<private>", "AND", "NEAR(", "null", "nan", "inf", "-1", "0", "1e999", "9" * 19, "9" * 5_000, "99999w"),
    *("0001-01-01", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2025-02-30", "1969-12-31", "31 Feb"),
    *("in 0000", "99999999999 days ago", "before March 9999", "password=hunter2hunter2", "0" * 40, "f" * 40),
    *("a" * 201, "é" * 300, "a " * 600, "a" * 4_097, "x" * 100_001),
)
ODD_NUMBERS = (0, -1, 1, 2, 1_000, 2**31 - 1, 2**31, 2**32, 2**53, 2**63 - 1, 2**63, -(2**63) - 1, 2**64, 10**400)
ODD_NUMBERS += (0.5, -0.0, 1e18, 1e308, float("nan"), float("inf"), float("-inf"))
ODD_VALUES = (None, True, False, [], {}, [None], [[]], [{}], {"": None}, [1, "a"], {"type": [], "text": {}})
ODD_BYTES = (b"\0", b"\xff", b"\xff" * 8, b"\x80", b"\xed\xa0\x80", b"\xef\xbb\xbf", b"\xff\xfe", b"\r", b"\n", b"\x7f")

_TOKEN = re.compile(r"\w+|[ \t]+|.", re.DOTALL)
_UNWRITTEN = re.compile(r'"<(nested|digits) (\d+)>"')


def odd_text(dice, text=""):
    odd, cut = dice.choice(ODD_TEXTS), dice.randint(0, len(text))
    chosen = dice.choice((odd, odd, text + odd, odd + text, text[:cut] + odd + text[cut:], text[:cut], text.upper()))
    return re.sub(r"\.{2,}", ".", chosen).lstrip("/~")


def odd_value(dice, value, alike):
    if isinstance(value, str) and alike:
        return odd_text(dice, value)
    if type(value) in (int, float) and alike:
        return dice.choice(ODD_NUMBERS)
    if isinstance(value, list) and alike:
        return dice.choice(([], value * 2, value[::-1], value[:1] * 120))
    if isinstance(value, bool) and alike:
        return not value
    # Around Python's recursion limit, a value can be read and then not be written.
    depth = dice.choice((300, dice.randint(900, 1_000), 20_000))
    others = (f"<nested {depth}>", "<digits 5000>", odd_text(dice), dice.choice(ODD_NUMBERS), [value])
    return dice.choice((dice.choice(ODD_VALUES), dice.choice(others)))


def mutated(dice, value, kept=(), alike=0.6):
    """A copy of JSON data with one to three places changed. Fields that are named in `kept` stay as they are.

    `alike` is the chance that a value keeps its type. Where types are checked first, only such a change gets further.
    """
    holder = json.loads(json.dumps([value]))
    for _ in range(dice.choice((1, 1, 1, 1, 2, 3))):
        places = list(_places(holder, kept))
        parent, key = dice.choice(places[1:] if places[1:] and dice.random() < 0.9 else places)
        if parent is not holder and dice.random() > (2 + alike) / 3:
            del parent[key]
        else:
            parent[key] = json.loads(json.dumps(odd_value(dice, parent[key], dice.random() < alike)))
    return holder[0]


def as_json(value, **options):
    """Also writes what `json` cannot: very deep nesting and very long numbers."""

    def written(found):
        size = int(found[2])
        return "[" * size + "]" * size if found[1] == "nested" else "7" * size

    return _UNWRITTEN.sub(written, json.dumps(value, **options)).encode()


def as_lines(values):
    return b"".join(as_json(value) + b"\n" for value in values)


def damaged(dice, content):
    content = bytearray(content)
    for _ in range(dice.choice((1, 1, 2, 5))):
        at, size = dice.randint(0, len(content)), dice.choice((1, 1, 2, 4, 30))
        match dice.randrange(8):
            case 0:
                del content[at:]
            case 1:
                del content[at : at + size]
            case 2:
                content[at:at] = dice.choice(ODD_BYTES)
            case 3 | 4:
                odd = dice.choice(ODD_BYTES)
                content[at : at + len(odd)] = odd
            case _:
                content[at : at + 1] = bytes([dice.randrange(256)])
    return bytes(content)


def sometimes_damaged(dice, content):
    return damaged(dice, content) if dice.random() < 0.2 else content


def retyped(dice, text, other=""):
    """As in the middle of an edit: words and lines dropped, repeated, swapped, or brought in from `other`."""
    for _ in range(dice.choice((1, 2, 4, 8))):
        split = _TOKEN.findall if dice.random() < 0.75 else lambda whole: whole.splitlines(keepends=True)
        pieces = split(text) or [""]
        at, size = dice.randrange(len(pieces)), dice.choice((1, 1, 1, 2, 5))
        donors = split(other) if other and dice.random() < 0.3 else pieces
        start = dice.randrange(len(donors))
        match dice.randrange(12):
            case 0 | 1 | 2:
                del pieces[at : at + size]
            case 3 | 4:
                pieces[at:at] = donors[start : start + size]
            case 5 | 6:
                pieces[at : at + size] = donors[start : start + size]
            case 7 | 8:
                # One name for another keeps the syntax, and makes cycles of classes, aliases and imports.
                names = [piece for piece in pieces if piece.isidentifier()] or [""]
                old, new = dice.choice(names), dice.choice(names)
                pieces = [new if piece == old and dice.random() < 0.6 else piece for piece in pieces]
            case 9:
                pieces.insert(at, dice.choice(ODD_TEXTS)[:5_000])
            case 10:
                pieces[at:at] = pieces[at : at + size] * dice.choice((1, 3, 60))
            case _:
                del pieces[at + 1 :]
        text = "".join(pieces)
    return text


def as_saved(text):
    return text.encode(errors="surrogatepass")


def _places(parent, kept):
    for key in list(parent) if isinstance(parent, dict) else range(len(parent)):
        if key not in kept:
            yield parent, key
            if isinstance(parent[key], dict | list):
                yield from _places(parent[key], kept)
