"""Reading a note's text: its words, the names and values that it states, and the forms of its claims."""

from __future__ import annotations

import re
from bisect import bisect_right
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from ...core.patterns import lazy_regex
from .terms import stems_of, value_of


class Form(StrEnum):
    """A way in which a note claims more than its words name."""

    ONLY = "only"
    ALWAYS = "always"
    ABSENCE = "absence"
    UNCHANGED = "unchanged"
    ORDER = "order"
    RESULT = "result"
    FAILURE = "failure"
    CONDITION = "condition"
    SIGNATURE = "signature"
    PARAMETERS = "parameters"
    TYPES = "types"
    LOGGING = "logging"
    METRICS = "metrics"


class Word(NamedTuple):
    """A word of the note that could stand for something in the code."""

    written: str
    stems: tuple[str, ...]
    is_name: bool
    """Whether it is spelled as code, or stands in backticks."""
    is_denied: bool
    """Whether it follows "no", "never", "without" or the like in its clause."""
    clause: int


class Quantity(NamedTuple):
    """A number in the note, in figures or in words."""

    written: str
    values: tuple[float, ...]
    """Its own value, and then what code may hold for it in other units: 30 seconds is also 30000."""
    clause: int
    with_unit: str = ""


class Wording(NamedTuple):
    words: tuple[Word, ...]
    quantities: tuple[Quantity, ...]
    quotes: tuple[str, ...]
    """What stands in backticks or quotation marks."""
    forms: frozenset[Form]
    clauses: dict[Form, frozenset[int]]
    """For each form, the clauses that have it."""
    is_english: bool
    """Whether it seems to be in English. If not, its forms and denials cannot be read."""

    @property
    def stems(self) -> set[str]:
        return {stem for word in self.words for stem in word.stems}

    @property
    def names(self) -> set[str]:
        return {word.written for word in self.words if word.is_name}

    @property
    def values(self) -> set[float]:
        return {value for quantity in self.quantities for value in quantity.values}


_FORMS = {
    form: lazy_regex(rf"\b(?:{pattern})\b", re.IGNORECASE)
    for form, pattern in {
        Form.ONLY: r"only|just|sole(?:ly)?|alone|exactly|single|nothing (?:else|but|more)|purely|simply|except",
        Form.ALWAYS: r"always|every\w*|any\w*|all|unconditional\w*|regardless|whatever|whenever|even|each",
        Form.ABSENCE: r"no|not|never|nothing|without|neither|nor|\w+n['’]t|cannot|ignor\w+|un(?:check|guard|us)ed",
        Form.UNCHANGED: r"as[ -]is|unchanged|untouched|unmodified|verbatim|raw|direct(?:ly)?|straight|plain|bare"
        r"|hard-?coded|fixed|literal\w*|inline|itself",
        Form.ORDER: r"before|after\w*|first|then|last|order|finally|until|already|preced\w+|prior|up front",
        Form.RESULT: r"return\w*|results?|gives?|yields?|comes? back",
        Form.FAILURE: r"rais\w+|throw\w*|panic\w*|fail\w*|\w*errors?|\w*exceptions?|crash\w*|reject\w*|abort\w*",
        Form.CONDITION: r"if|when|unless|otherwise|while",
        Form.SIGNATURE: r"takes?|accepts?|arguments?|parameters?|signature|callers?|defaults?|pass\w*|public|private",
        Form.PARAMETERS: r"(?:takes|accepts) (?:no|only|just|exactly|a single)|arg(?:ument)?s|param(?:eter)?s"
        r"|(?:no|one|single|only|last) (?:\w+ )?(?:arg\w*|param\w*|option\w*|way)|signature|arity|configur\w+"
        r"|overrid\w+|hard-?coded",
        Form.TYPES: r"annotat\w+|(?:un)?typed|typing|type[ -](?:hint|check|param|arg|safe)\w*|hints?|signature"
        r"|generics?|(?:return|declared|static|parameter|argument) types?|mypy|pyright",
        Form.LOGGING: r"log(?:s|ged|ging|gers?)?|warn\w*|print\w*|silent\w*|quiet\w*|nois[ey]|trac(?:es?|ed|ing)|debug"
        r"|side[ -]effects?|pure|stderr|stdout|console|verbos\w+|messages?|report\w*|leak\w*|nothing else|does nothing"
        r"|tells?|notif\w+|announc\w+|audit\w*|diagnos\w+|redact\w*|never (?:leaves?|expos\w+|reveal\w*|show\w*)"
        r"|(?:no|any|standard) output|terminal",
        Form.METRICS: r"metrics?|count(?:s|ed|ers?)|stat(?:s|sd|istics)|telemetry|instrument\w+|monitor\w+|measur\w+"
        r"|record(?:s|ed)|track\w+|side[ -]effects?|pure|nothing",
    }.items()
}
_STOP_WORDS = frozenset(
    """a about actually after again all already also although always an and another any anything are as at
    be because been before being both but by can cannot could did do does doing done each either even ever every
    everything for from get gets given go goes had has have here how however i if in instead into is it its itself just
    like made make makes may means might must need needs neither never no nor not nothing of on once one only onto or
    other others otherwise our out over own rather s same shall should simply since so some something still such t than
    that the their them themselves then there therefore these they this those though through thus to too under unless
    until up upon us use used uses using very via was way we were what whatever when whenever where whereas whether
    which while who whose why will with within without would yet non plain left back come comes you your""".split()
)
_ENGLISH = lazy_regex(
    r"(?i)\b(?:the|it|its|and|are|with|when|if|only|not|never|always|by|from|that|after|before|up|\w+ is)\b"
)
# Letters that English lacks, and the small words of some languages that may do without those.
_FOREIGN = lazy_regex(
    r"(?i)[^\W\d_a-z]|\b(?:der|das|und|ist|nicht|wird|kein\w*|nie|nur|mit|le|les|la|est|pas|une?|jamais|el|los|que|una"
    r"|nunca|sin|con|se|de|il|che|di|het|een|niet|uma|sem|inte|och|ikke|yang|tidak)\b"
)
_REFERENCE = lazy_regex(r"(?i)(?:#|\.\w{1,4}:|\b(?:issue|pr|ticket|rfc|pep|adr|line|section)[ -])$")
_DENIALS = frozenset(
    "no not never nothing without neither nor cannot rather instead regardless ignores ignoring lacks".split()
)
_CLAUSE_STARTS = frozenset("; : . , so but while whereas because although though which unless".split())
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBER_WORDS: dict[str, float] = {
    **{word: value for value, word in enumerate(f"{_SMALL_NUMBERS} seventeen eighteen nineteen".split())},
    **{word: 10 * tens for tens, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)},
    "once": 1,
    "twice": 2,
    "thrice": 3,
    "half": 0.5,
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_SECONDS = {
    "ns nanosecond": 1e-9,
    "us µs microsecond": 1e-6,
    "ms msec millisecond": 1e-3,
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "day": 86_400,
    "week": 604_800,
}
_SIZES = ("kb kib kilobyte", "mb mib megabyte", "gb gib gigabyte", "tb tib terabyte")
# For each unit, the factors that lead to the others of its kind.
_UNITS: dict[str, tuple[float, ...]] = {
    **{
        unit: tuple(seconds / other for other in _SECONDS.values() if other <= max(seconds, 1))
        for units, seconds in _SECONDS.items()
        for unit in units.split()
    },
    **{
        unit: tuple(base**lower for base in (1024, 1000) for lower in range(1, power + 1))
        for power, units in enumerate(_SIZES, 1)
        for unit in units.split()
    },
    "%": (0.01,),
    "percent": (0.01,),
    "k": (1024 / 1000,),
}
_QUOTE = lazy_regex(r"`([^`\n]{1,200})`|(?<!\w)(?:\"([^\"\n]{1,200})\"|'([^'\n]{1,200})'|“([^”\n]{1,200})”)(?!\w)")
_TOKEN = lazy_regex(
    r"(?P<version>\d+(?:\.\d+){2,})|(?P<number>0[xXbBoO][\da-fA-F_]+|\d{1,3}(?:,\d{3})+(?!\d)|\d[\d_]*(?:\.\d+)?)"
    r"|(?P<word>[^\W\d]\w*(?:['’]t\b)?)|[;,`%]|[.:](?=\s)"
)
_SPELLED_AS_CODE = lazy_regex(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]\d")
_JOINED_AFTER = lazy_regex(r"\((?!e?s\))|(?:\.|::|->)[^\W\d]")


@lru_cache(maxsize=256)
def read_note(text: str) -> Wording:
    """Return what `text` says, as far as it can be compared with code."""
    words: list[Word] = []
    quantities: list[Quantity] = []
    clause_starts = [0]
    tokens = list(_TOKEN.finditer(text))
    clause, denied, in_code, resume = 0, False, False, 0
    for index, token in enumerate(tokens):
        written, lower = token[0], token[0].lower()
        if index < resume:
            continue
        if written == "`":
            in_code = not in_code
        elif token["number"] and not in_code and _REFERENCE.search(text, max(token.start() - 9, 0), token.start()):
            continue
        elif quantity := _quantity_at(tokens, index):
            values, resume = quantity
            has_unit = resume > index + 1 and len(values) > 1
            spelled = text[token.start() : tokens[resume - 1].end()]
            # A unit is a word too, and may be in a name such as `timeout_seconds`.
            resume -= has_unit
            quantities.append(Quantity(written if token["number"] and has_unit else spelled, values, clause, spelled))
        elif token["version"]:
            quantities.append(Quantity(written, (float(".".join(written.split(".")[:2])),), clause))
        elif not in_code and lower in _CLAUSE_STARTS:
            clause, denied = clause + 1, False
            clause_starts.append(token.start())
        elif not in_code and (lower in _DENIALS or lower.endswith(("n't", "n’t"))):
            denied = True
            # In "the lock isn't taken", what is ruled out comes first.
            if lower.startswith(("isn", "aren")) or (index and tokens[index - 1][0] in ("is", "are")):
                words[-2:] = [word._replace(is_denied=word.is_denied or word.clause == clause) for word in words[-2:]]
        elif token["word"]:
            is_name = in_code or _is_spelled_as_code(token)
            if is_name or lower not in _STOP_WORDS:
                words.append(Word(written, stems_of(written), is_name, denied, clause))
    quotes = tuple(found[found.lastindex or 0] for found in _QUOTE.finditer(text))
    clauses = {
        form: frozenset(bisect_right(clause_starts, match.start()) - 1 for match in pattern.finditer(text))
        for form, pattern in _FORMS.items()
    }
    forms = frozenset(form for form in Form if clauses[form])
    is_english = bool(_ENGLISH.search(text)) or not _FOREIGN.search(text)
    return Wording(tuple(words), tuple(quantities), quotes, forms, clauses, is_english)


def _is_spelled_as_code(token: re.Match[str]) -> bool:
    before = token.string[max(token.start() - 2, 0) : token.start()]
    is_joined = re.fullmatch(r"[\w)]\.|::|->|.?@", before) or _JOINED_AFTER.match(token.string, token.end())
    return bool(_SPELLED_AS_CODE.search(token[0]) or (is_joined and len(token[0]) > 1))


def _quantity_at(tokens: list[re.Match[str]], index: int) -> tuple[tuple[float, ...], int] | None:
    """Return the values of the number that starts at `index`, and the index of the token after it."""
    first, *rest = [token[0].lower() for token in tokens[index : index + 5]] + [""] * 4
    is_article = first in ("a", "an") and (rest[0] in _SCALES or rest[0] in ("minute", "hour", "day", "week"))
    value = value_of(first) if tokens[index]["number"] else 1 if is_article else _NUMBER_WORDS.get(first)
    if value is None:
        return None
    taken = 0
    if first.endswith("ty") and 0 < _NUMBER_WORDS.get(rest[0], 0) < 10:
        value, taken = value + _NUMBER_WORDS[rest[0]], 1
    if first == "half" and rest[0] in ("a", "an"):
        taken = 1
    if rest[taken] in _SCALES:
        value *= _SCALES[rest[taken]]
        taken += rest[taken] != "k"
    factors = _UNITS.get(rest[taken]) or _UNITS.get(rest[taken].removesuffix("s"), ())
    values = dict.fromkeys(float(f"{value * factor:.15g}") for factor in (1, *factors))
    return tuple(values), index + 1 + taken + bool(factors)
