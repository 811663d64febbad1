"""Finds secrets in text by their format, or by their place and look."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import re2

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


def find_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and kind of each secret. Of two that start together, the first names both."""
    for name, pattern in _BUILT_IN.items() if _any_built_in().search(text) else ():
        for match in _compiled(pattern).finditer(text):
            start, stop = match.span(1 if match.re.groups and match[1] else 0)
            if name in _DOUBTFUL:
                start, stop = _secret_value(name, text, start, stop)
            if stop > start:
                yield start, stop, name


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


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern)
