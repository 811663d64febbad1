"""Subjects that a note and code may share without sharing a word, such as "gives up" and MAX_ATTEMPTS."""

from __future__ import annotations

from functools import lru_cache

from ...core.patterns import lazy_regex

# A word counts by its start, and one that ends in `$` only as a whole.
_WORDS = {
    "retries": "retr[yi] attempt tries$ tried$ try.again gives?.up giving.up gave.up flaky backoff redeliver",
    "time": "time.?out timed?s?.out deadline wait delay sleep interval second millis minute hour days?$ ms$ secs?$ "
    "backoff duration hang poll period",
    "expiry": "expir ttl$ lifetime stale valid.for max.age evict lease",
    "size": "buf bytes?$ [kmg]i?b$ [a-z]{4}byte truncat chunk capacity size",
    "threads": "lock(?:s|ed|ing)?$ unlock mutex thread concurren race synchroni atomic volatile goroutine parallel "
    "mu$ rw.?lock reentran main.actor sendable",
    "transactions": "transaction roll(?:s|ed)?.?back rolls?.\\w+.back atomic commit all.or.nothing tx$",
    "authority": "auth(?!or$|ors$) log(?:ged)?.?in sign(?:ed)?.?in permi[st] roles?$ admin anonymous secured privileg "
    "staff forbidden",
    "forgery": "csrf xsrf forgery cross.site",
    "hashing": "hash(?:es|ed|ing|lib)?$(?!.(?:map|set|table)) digest sha(?:\\d|$) md5? bcrypt scrypt argon "
    "pbkdf crc checksum collision",
    "transport": "tls$ ssl$ https$ cert encrypt cipher plain.?text insecure in.the.clear",
    "randomness": "rand entropy guess (?:un)?predict seed determinis",
    "case": "lower.?cas upper.?cas lower$ upper$ case.?fold case.(?:in)?sensitiv ignore.?case capitali",
    "caching": "cach memoi[sz] lru$",
    "mutability": "(?:im)?mutab frozen freez read.?only",
    "inheritance": "subclass inherit overrid extend sealed final$ abstract virtual",
    "instances": "singleton scoped?$ one.instance single.instance per.request prototype",
    "serialising": "(?:de)?seriali[sz] serde json marshal pickl",
    "encoding": "utf ascii latin charset encoding unicode",
    "layout": "pack(?:ed)?$ align padding layout repr$ abi$",
    "stopping": "errexit pipefail set.e$ abort stops?$ fail",
    "strictness": "strict coerc",
    "deprecation": "deprecat obsolete legacy",
    "throttling": "rate.limit throttl",
    "background": "async background blocking synchronous",
    "comparing": "(?:partial.)?(?:eq|ord)$ equal compar",
    "copying": "clon cop(?:y|ie)",
    "address": "url$ host endpoint domain port$ listens?$ localhost addr$ reachable loopback",
    "location": "path dir(?:s|ector\\w+)?$ folder",
    "workers": "workers?$ pool parallel concurren at.a.time simultaneous",
}
_TOPICS = {
    topic: lazy_regex(r"\b(?:" + "|".join(words.replace("$", r"\b").split()) + ")") for topic, words in _WORDS.items()
}
_PART_BREAK = lazy_regex(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_")

EXISTENCE = lazy_regex(
    r"(?i)\b(?:compil|buil[dt]|platform|portab|(?:un)?availab|exists?\b|defined|present\b|(?:un)?conditional|feature"
    r"|target|architecture|release|debug|production|every(?:where| os)|anywhere|ship|enabled|disabled|support|ifdef"
    r"|windows|linux|mac|darwin|unix|posix|bsd|wasm|android|ios\b|only (?:on|in|with|under|for)\b|fallback)"
)
"""The words of a note that says where or when its code exists."""
ACCESS = lazy_regex(
    r"(?i)\b(?:(?:private|public)(?! keys?\b)|protected|internal|(?:un)?export|expos|visib|hidden|(?:in)?accessib|api\b"
    r"|outside|external|subclass|(?:other|any) (?:module|class|file|package|code)|import|callable|entry point"
    r"|(?:can|cannot|can't|may|must)(?: \w+){0,2} (?:call|use|invok|reach))"
)
"""The words of a note that says who can use its code."""


@lru_cache(maxsize=4096)
def topics_of(text: str) -> frozenset[str]:
    """Return the subjects of some prose or code."""
    words = _PART_BREAK.sub(" ", text).lower()
    return frozenset(topic for topic, pattern in _TOPICS.items() if pattern.search(words))
