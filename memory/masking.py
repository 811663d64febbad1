"""Keeps secrets and `<private>` sections out of whatever is stored."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import re2

from ..core import limits
from ..core.errors import InvalidInput, LimitExceeded, NotFound
from .database import Database

PRIVATE = "private"
MASK = re.compile(r"\[masked [\w-]+\]")

_ASSIGNED = r"""["']?[ \t]*(?::=|=>|[:=]|\bis\b:?)[ \t]*("[^"\n]+"|'[^'\n]+'|`[^`\n]+`|[^\s"'`,;]+)"""
# RE2 takes linear time, whoever wrote the pattern. Where one has a group, only that is masked.
_BUILT_IN = {
    "private-key": r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----"
    r"(?:(?:-?[^-])*-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})+)",
    "anchorline-token": r"\banl_[0-9a-f]{48}",
    "aws-key": r"\b(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",
    "github-token": r"\b(?:gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})",
    "gitlab-token": r"\bgl(?:pat|dt|rt|ptt|cbt|oas)-[\w-]{20,}",
    "slack-token": r"\b(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    "webhook": r"(?:hooks\.slack\.com/(?:services|workflows)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    "model-key": r"\b(?:sk-(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|sk-[A-Za-z0-9]{20,}|(?:hf|gsk)_[A-Za-z0-9]{30,})",
    "stripe-key": r"\b(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    "google-key": r"\b(?:AIza[\w-]{35}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,})",
    "registry-token": r"\b(?:npm_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,})",
    "service-token": r"\b(?:SG\.[\w-]{20,}\.[\w-]{20,}|hv[sb]\.[\w-]{24,}|dop_v1_[0-9a-f]{64}|shpat_[0-9a-f]{32})",
    "age-key": r"\bAGE-SECRET-KEY-1[A-Z0-9]{50,}",
    "jwt": r"\beyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,}",
    "url-password": r"://[^\s:/@]*:([^\s/]+)@[\w\[]",
    "authorization": r"(?i)\b(?:bearer|authorization[\"']?:\s*[\"']?(?:basic|token))\s+([\w.~+/=-]{12,})",
    "password": rf"(?i)(?:password|passwd|passphrase|_pwd|_pass){_ASSIGNED}",
    "credential": rf"(?i)(?:secret|token|(?:api|access|secret|private|account|signing)[ _-]?key){_ASSIGNED}",
}
# What these match is as often code or prose as a secret. Each has the least length of one.
_DOUBTFUL = {"url-password": 1, "authorization": 12, "password": 4, "credential": 8}
_STAND_IN = re.compile(r"[$<{%\[*(]|.*[(\[]$|[\w.]+[(\[].*[)\]]$|[A-Z]+(_[A-Z]+)+$|\w+://|[~.]*/[\w./-]+/[\w.-]+$")
# A tag in backticks is being talked about.
_PRIVATE_TAG = re.compile(r"`</?private>`|<(/?)private(?:\s[^<>]{0,200})?>", re.IGNORECASE)
_PATTERN_NAME = re.compile(r"[\w-]+")


class Masked(NamedTuple):
    text: str
    found: list[str]
    """The names of the patterns that matched, and `private`."""


def mask(database: Database, text: str) -> str:
    return masked(database, text).text


def secrets_in(database: Database, text: str) -> list[str]:
    return masked(database, text).found


def masked(database: Database, text: str) -> Masked:
    """Masking a second time changes nothing."""
    return masked_with(own_patterns(database), text)


def masked_with(own: Mapping[str, str], text: str) -> Masked:
    public = _without_private(text)
    found, pieces, end = [PRIVATE] * (public != text), [], 0
    for start, _, stop, name in sorted(_secrets(own, public)):
        if start >= end:
            pieces += [public[end:start], f"[masked {name}]"]
            found.append(name)
        end = max(end, stop)
    return Masked("".join([*pieces, public[end:]]), list(dict.fromkeys(found)))


def own_patterns(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return dict(map(tuple, connection.execute("SELECT name, pattern FROM secret_patterns")))


def checked_pattern(name: str, pattern: str) -> str:
    if not _PATTERN_NAME.fullmatch(name):
        raise InvalidInput(f"{name!r} cannot be the name of a pattern.", "Use letters, digits, - and _.")
    try:
        matches_anything = _compiled(pattern).search("")
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise InvalidInput(f"The pattern is not a regular expression that RE2 reads: {cause}.") from None
    if matches_anything:
        raise InvalidInput("The pattern matches empty text.")
    return pattern


def add_pattern(database: Database, name: str, pattern: str) -> None:
    checked_pattern(name, pattern)
    with database.write() as connection:
        if len(own_patterns(database).keys() - {name}) >= limits.SECRET_PATTERNS:
            raise LimitExceeded(f"There may be at most {limits.SECRET_PATTERNS} patterns.")
        connection.execute("REPLACE INTO secret_patterns VALUES (?, ?)", (name, pattern))


def remove_pattern(database: Database, name: str) -> None:
    with database.write() as connection:
        if not connection.execute("DELETE FROM secret_patterns WHERE name = ?", (name,)).rowcount:
            raise NotFound(f"There is no pattern {name!r}.", candidates=list(own_patterns(database)))


def _without_private(text: str) -> str:
    """A section that is never closed runs to the end."""
    if "<" not in text:
        return text
    kept, depth, end = [], 0, 0
    for tag in _PRIVATE_TAG.finditer(text):
        if tag[1] == "":
            kept += [] if depth else [text[end : tag.start()]]
            depth += 1
        elif tag[1] and depth:
            depth, end = depth - 1, tag.end()
    return "".join(kept) + ("" if depth else text[end:])


def _secrets(own: Mapping[str, str], text: str) -> Iterator[tuple[int, int, int, str]]:
    """Each with its start, the rank of its pattern, its end and its pattern's name."""
    text = text.encode(errors="replace").decode()
    suspects = list(_BUILT_IN.items()) if _any_built_in().search(text) else []
    if not (suspects or own):
        return
    # Hidden from the patterns, which could otherwise mask a mask.
    text = MASK.sub(lambda match: "\n" * len(match[0]), text)
    for rank, (name, pattern) in enumerate([*suspects, *own.items()]):
        for match in _compiled(pattern).finditer(text):
            start, stop = match.span(1 if match.re.groups and match[1] else 0)
            if rank < len(suspects) and name in _DOUBTFUL:
                start, stop = _secret_value(name, text, start, stop)
            if stop > start:
                yield start, rank, stop, name


def _secret_value(name: str, text: str, start: int, stop: int) -> tuple[int, int]:
    """The span without its quotes, and empty if it holds a type, an expression, a placeholder or a plain word."""
    quote = text[start] if text[start] in "\"'`" else ""
    start, value = (start + 1, text[start + 1 : stop - 1]) if quote else (start, text[start:stop].rstrip("."))
    value = value if quote or "(" in value else value.rstrip(")")
    mixed = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    random = mixed or (len(value) >= 20 and sum(map(str.isupper, value)) * 4 > len(value) and not value.isupper())
    assigned = text[max(start - 2, 0) : start]
    if name == "url-password":
        secret = True
    elif name == "password":
        tight = assigned[-1:] == "=" and not assigned[0].isspace() and value not in ("None", "null", "true", "false")
        odd = value.isdigit() or any(sign in value[:-1] for sign in "!@#$%^&*")
        secret = random or odd or quote in ('"', "'") or (tight and "." not in value and value.lower() != name)
    else:
        secret = " " not in value and (random or quote in ('"', "'") or (assigned[0].isupper() and assigned[-1] == "="))
    secret = secret and len(value) >= _DOUBTFUL[name] and not _STAND_IN.match(value[:200])
    return start, start + len(value) * secret


@lru_cache(maxsize=1)
def _any_built_in() -> Any:
    return _compiled("|".join(f"(?:{pattern})" for pattern in _BUILT_IN.values()))


@lru_cache(maxsize=2 * limits.SECRET_PATTERNS)
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern, options)
