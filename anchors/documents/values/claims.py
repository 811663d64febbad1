"""What a passage says of each name in it: the values that it gives the name, and the words that describe it."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ....core import limits
from ...concern.wording import read_note
from ..model import DocumentMention, MentionKind, Passage
from .expressions import Sort, Value, literal

_REACH = 120
_SMALL = 2
_SPAN = re.compile(r"(?<!`)(`{1,2})([^`]{1,300})\1|(?<=])\([^()\s]{1,300}\)|\w+://[^\s)|]+|<!--.*?-->")
_ENGLISH = re.compile(r"\b(?:[Tt]he|is|are|and|of|to|by|with|for|[Dd]efault)\b")
_FOREIGN = re.compile(r"[^\W\x00-\x7fµ]")
_IN_ANY_LANGUAGE = re.compile(r"[\s`=(|]\d|\w\(\w+[,=]")
_MARKUP = re.compile(r"[*\[\]]|:\w+:(?=`)|</?\w{1,9}/?>|^[ \t>]*(?:(?:[-+]|\d{1,3}[.)])(?= ))?|\\\|", re.MULTILINE)
_NUMBER_WORD = r"(?:two|three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty|thirty|forty|fifty|sixty|twice)"
_SWITCH = r"(?:enabled|disabled|on|off)"
_IN_PROSE = re.compile(
    r"""(?<!\w)(?:"(?P<quoted>[^"\n`]{1,80})"|'(?P<single>[^'\s`]{1,80})')(?!\w)"""
    r"|(?<![\w.#/-])(?:(?P<version>\d+(?:\.\d+){2,3}|\d+\.[1-9]0(?!\d)|\d{4}-\d\d-\d\d)"
    rf"|(?P<number>(?:0x[\da-f]+|-?\d[\d_]*(?:,\d{{3}})*(?:\.\d+)?|{_NUMBER_WORD}\b"
    r"|(?:an?|one)(?= (?:minute|hour|day)\b)|(?<=` is )one(?=\.))(?:[ -]?[a-z%]+)?)(?: an? (?:minute|hour|day)\b)?"
    r"|(?P<word>(?:true|false)\b|[a-z][a-z-]{1,20}\d[a-z\d-]*+(?![\w/]|\.\w)|(?<=` is )(?-i:[A-Z]{3,})(?=[.,;]))"
    rf"|(?P<switch>{_SWITCH}(?= by default)|(?<=default: ){_SWITCH}\b|(?<=` is ){_SWITCH}(?=\.|\s*$)))",
    re.IGNORECASE,
)
_BARE_WORD = re.compile(
    r"(?:\||\bdefault:|\bdefaults to|` is )\s*([a-z][\w./:-]*?)(?=\.?\s*(?:[|),]|$)|\.\s| (?:for|unless|if)\b)", re.I
)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?](?=\s)|\|")
_NOUN = (
    r"(?:\s+(?:function|method|constant|key|setting|option|field|parameter|argument|flag|property|helper|class"
    r"|(?:env(?:ironment)? )?var(?:iable)?))?"
)
_CLAUSE_START = re.compile(
    r"(?:^|[;:,|—–]|\s-|\b(?:and|while|but|whereas|so|that|because|by default))"
    r"\s*(?:the\s+(?:(?:function|method|helper)\s+)?)?$",
    re.I,
)
_IN_LIST = re.compile(r"\s*(?:[,/]|,?\s*(?:and|or))\s*")
_QUALIFYING = re.compile(r"\b(?:of|in|for|on)\s+(?:the\s+)?$")
_DEFAULTS_TO = r"(?:default(?:s|ing)?(?:\s+value)?(?:\s+(?:is|to|of))?[\s:=,]*)"
_ATTACHES = re.compile(
    rf"{_NOUN}[\s,(]*(?:which\s+)?(?:[(=:—–]|-\s|(?:is|are|equals)(?:\s+(?:set|fixed)\s+(?:to|at))?"
    rf"|of|set\s+to|(?=currently|default))\s*(?:currently\s+|now\s+)?{_DEFAULTS_TO}?"
)
_ATTACHES_BACK = re.compile(r"(?:\s+[a-z]+){0,3}\s*\(\s*(?:see\s+|the\s+)?")
_DEFAULT_BEFORE = re.compile(rf"(?<!by )\b{_DEFAULTS_TO}$|\bdefault(?:\s+[\w`]+){{1,3}}(?:\s+(?:is|of)|:)\s+$", re.I)
_DEFAULT_AFTER = re.compile(r"\s*(?:\(\s*(?:the\s+)?default\s*\)|by default|is the default|,\s*the default)", re.I)
_SUPPOSES = re.compile(
    # After these words, a verb is no instruction.
    r"\b(?:(?<!\bwe )(?<!will )(?<!each )(?<!every )"
    r"(?:set(?:ting)?(?<!is set)(?<!`, set)(?! by| in)|(?:use|call|run)(?!\s+`+\s+to\b)|pass(?:ing)?|try|raise)"
    r"|(?:if|when|unless)(?!.*,)|e\.g|example|such as|like|say|between|recommend\w*|lower|increase|change|specify"
    r"|with(?=\s*`)|was|were|one of|either|options|values|since|until)\b",
    re.IGNORECASE,
)
_IN_CONDITION = re.compile(r"\b(?:if|when|unless)\b[^,]*$", re.IGNORECASE)
_IS_AT = re.compile(r"\b(?:is|are)(?: at| in)? $")
_ASIDE = re.compile(r"\s*\(\s*(?:currently\s+|now\s+)?")
_BOUNDS = re.compile(r"\s+(?:is|(?:must|should) be) at (?:least|most)\s+")
_THRESHOLD = re.compile(r"\s*(?:if|when)\b(?!.*\byou)[^`,]*\b(?:than|exceeds?|over|under|reach(?:es)?)\s+", re.I)
_BY_WAY_OF = re.compile(r"(?:\(|\b(?:via|using|or|by) )$")
_GOES_ON = re.compile(r"\s*\(?(?:its?|this|by default|(?:the )?(?:default|value))", re.IGNORECASE)
_ENDS = re.compile(r"\s*(?:$|[.;)|(]|,(?!\s*(?:`|\"|or\b))|(?:and|so|in|by|unless|for now|today)\b(?!\s*[`\"]))")
_VERB = re.compile(
    rf"{_NOUN}\s+(?:\w+ly\s+|also\s+|first\s+|then\s+|just\s+)?(?:(?!(?:as|was|its|this|is|has)\b)[a-z]+s|will|never|always|doesn't"
    r"|is(?= [a-z-]+(?:[.,;]| and| on| by| when| if| for)))\b"
)
_AGENT = re.compile(r"\b(?:[Uu]se|[Cc]all) § to |\b(?:is|are) \w+(?:ed|en)(?: \w+){0,3} (?:by|in) §")
_EXPLAINS = re.compile(r"\s*(?:[:|—–]|--?\s)\s*\w+\s+\S+\s+\S")
_IDENTIFIER = re.compile(r"(?=.*(?:[_.]|[a-z][A-Z]))[A-Za-z_.:]*[A-Za-z]")
_PLACEHOLDER = re.compile(r"(?i)\byour|\bmy[-_]|example|<\w|xxx|\.\.\.|path/to")
_VALUE_COLUMN = re.compile(r"default|^\W*(?:current )?value\W*$", re.IGNORECASE)
_OTHER_COLUMN = re.compile(r"example|\bmin|\bmax|since|version|added|required|optional|type|values|range|recomm", re.I)


class Stated(NamedTuple):
    value: Value
    is_firm: bool
    """Whether it is said to be the name's value or default, and does not just stand in a sentence about it."""

    @property
    def is_sure(self) -> bool:
        """Whether it cannot be just one of the choices, as any word or switch in a sentence may be."""
        return self.is_firm or self.value.is_particular


@dataclass
class Claim:
    """What is said of one mention."""

    text: str = ""
    """The words that are about it."""
    values: list[Stated] = field(default_factory=list)
    arguments: str = ""
    """What follows the opening bracket, if it is written as a call or a signature."""
    is_usage: bool = False
    """Whether it stands in an instruction or an example."""
    describes: bool = False
    """Whether `text` says what it does."""

    def states(self, value: Value) -> bool:
        return any(said.value.equals(value) for said in self.values)


@dataclass
class _Name:
    start: int
    end: int
    claim: Claim
    is_subject: bool = False
    fellows: list[_Name] = field(default_factory=list)
    """The list of names that it is in, with itself."""


@lru_cache(maxsize=20_000)
def claims_in(passage: Passage) -> dict[DocumentMention, Claim]:
    """Return what a passage says of the names in it, leaving out those that it only mentions."""
    has_names = any(mention.kind is MentionKind.NAME for mention in passage.mentions)
    if passage.is_example or not has_names or len(passage.text) > limits.CLAIM_PASSAGE_CHARS:
        return {}
    prose = _SPAN.sub("", passage.text)
    is_english = _ENGLISH.search(prose) or (len(prose) < _REACH and not _FOREIGN.search(prose))
    # In another language, only figures and signatures can be read. This spares most of a translated manual.
    if not (is_english or _IN_ANY_LANGUAGE.search(passage.text)):
        return {}
    claims = _Reader(passage).claims
    for claim in () if is_english else claims.values():
        claim.describes = False
        claim.values = [said for said in claim.values if said.is_firm or said.value.amounts]
    return {mention: claim for mention, claim in claims.items() if claim.values or claim.describes or claim.arguments}


def placed_mentions(passage: Passage) -> Iterator[tuple[int, DocumentMention]]:
    """Yield each mention after its offset in the passage's text."""
    lines = [0, *accumulate(len(line) + 1 for line in passage.text.split("\n"))]
    for mention in passage.mentions:
        yield lines[min(mention.line - passage.line, len(lines) - 1)] + mention.column, mention


class _Reader:
    def __init__(self, passage: Passage) -> None:
        self.claims: dict[DocumentMention, Claim] = {}
        self._text = passage.text
        self._spans = [found for found in _SPAN.finditer(passage.text) if found[1]]
        # Code is filled with backticks and markup is blanked, so that every character keeps its place.
        masked = _SPAN.sub(lambda found: ("`" if found[1] else " ") * len(found[0]), passage.text)
        self._prose = _MARKUP.sub(lambda found: " " * len(found[0]), masked).replace("\n", " ")
        header = passage.lead_in.rpartition("\n")[2]
        self._columns = header.split("|") if "|" in header and "|" in self._prose else []
        self._sentences = [0, *(found.end() for found in _SENTENCE_END.finditer(self._prose)), len(self._prose) + 1]
        self._names = list(self._read_names(passage))
        first = self._names[0] if self._names else None
        is_entry = first and not self._prose[: first.start].strip(" |")
        is_entry = is_entry and re.match(r"\s*[:|(—–-]", self._prose[first.fellows[-1].end :]) if first else False
        self._entry = first.fellows if first and is_entry else []
        """The names that the whole passage explains, as a row or an item of a reference does."""
        for start, end, value in sorted(self._read_values(), key=lambda found: found[0]):
            self._attribute(start, end, value)
        for name in self._names:
            self._describe(name)
            name.claim.values = [stated for stated in name.claim.values if stated.is_firm] or name.claim.values

    def _read_names(self, passage: Passage) -> Iterator[_Name]:
        last: _Name | None = None
        for at, mention in placed_mentions(passage):
            if mention.kind is not MentionKind.NAME or literal(mention.written).sort is not Sort.TEXT:
                continue
            after = at + len(mention.written)
            span = next((found for found in self._spans if found.start() <= at < found.end()), None)
            start, end = span.span() if span else (at, after + 2 * self._text.startswith("()", after))
            before = self._before(start)
            is_value = self._follows_default(start) and not re.match(rf"{_NOUN}\s+(?:is|of)\b", self._prose[end:])
            rest = self._text[after : span.end(2)] if span else ""
            if (is_value and not rest) or "default" in self._column(start).lower():
                continue
            is_subject = bool(_CLAUSE_START.search(f"{before.rstrip()[-20:]} "))
            name = _Name(start, end, Claim(is_usage=self._supposes(start)), is_subject)
            if last and _IN_LIST.fullmatch(self._prose, last.end, start):
                name.fellows, name.is_subject = last.fellows, last.is_subject
            name.fellows.append(name)
            self._read_span(name, rest)
            self.claims[mention], last = name.claim, name
            yield name

    def _read_span(self, name: _Name, rest: str) -> None:
        """Read what follows a name in its code span."""
        if found := re.match(r"(?:<[^()]*>)?\(", rest):
            name.claim.arguments = rest[found.end() :] if rest[found.end() :][:1] != ")" else ""
        elif found := re.fullmatch(r"""["']?(?::[^=]*=|\s*[=:])\s*(["']?)(.+?)\1[;,]?""", rest):
            value, after = literal(found[2]), self._prose[name.end :]
            is_default = _DEFAULT_AFTER.match(after) or "default" in self._before(name.start).lower()
            # "`debug: true` prints more" tells what a value does.
            is_choice = re.match(r"\s+(?:to|for|will|[a-z]+s(?<!\bis))\b" if value.amounts else r"\s*[^\s.;,)]", after)
            is_choice = is_choice or (not value.amounts and _BY_WAY_OF.search(self._before(name.start)))
            if (is_default or not (name.claim.is_usage or is_choice)) and not _PLACEHOLDER.search(value.text):
                name.claim.values.append(Stated(value, True))

    def _read_values(self) -> Iterator[tuple[int, int, Value]]:
        for span in self._spans:
            is_place = "." in span[2] and re.search(r"\b(?:in|see)\s+$", self._before(span.start()))
            if is_place or re.match(r"[\w.:]+ ?[(=]", span[2]):
                continue
            yield *span.span(), literal(re.sub(r"""^(["'])(.*)\1$""", r"\2", span[2].strip()))
        for found in _IN_PROSE.finditer(self._prose):
            start, end = found.span()
            if found["switch"]:
                is_on = found[0].lower() in ("enabled", "on")
                yield start, end, Value(Sort.TRUTH, str(is_on).lower())
            elif not found["number"]:
                yield start, end, literal(found[found.lastgroup or 0])
            elif quantities := read_note(re.sub(r"(?<=\d)m$", " min", found["number"])).quantities:
                written, amounts, _, whole = quantities[0]
                written = re.split(r"(?<=\d)(?=[^\d,._])|[ -]", written)[0] if len(amounts) > 1 else written
                if found[0][0] == "-":
                    written, amounts = f"-{written}", tuple(-amount for amount in amounts)
                unit = found["number"][len(written) :].strip(" -") if len(amounts) > 1 else ""
                yield (
                    start,
                    found.end("number") if unit else start + len(whole),
                    Value(Sort.NUMBER, written, amounts, unit),
                )
        # A bare word can be told from prose only where a default is given.
        for found in _BARE_WORD.finditer(self._prose):
            if self._follows_default(found.start(1)) or _VALUE_COLUMN.search(self._column(found.start(1))):
                yield *found.span(1), literal(found[1])

    def _attribute(self, start: int, end: int, value: Value) -> None:
        """Give a value to the names that it is said of, if any."""
        column, after = self._column(start), self._prose[end : end + _REACH]
        opening, closing = self._sentence(start)
        own = next((name for name in self._names if name.start <= start < name.end), None)
        is_default = self._follows_default(start) or _DEFAULT_AFTER.match(after)
        is_firm = bool(is_default or _VALUE_COLUMN.search(column))
        # Unless something says so, what is spelled as a name is no value.
        if own and not is_firm and _IDENTIFIER.fullmatch(value.text) and not self._before(start).endswith(" is "):
            return
        if _PLACEHOLDER.search(value.text):
            return
        earlier = [name for name in self._names if opening <= name.start and name.end <= start]
        gap = self._prose[earlier[-1].end : start] if earlier else ""
        # "Raise `LIMIT` (currently 5)" and "If it is over 5 MB, `check` fails" tell what the code has.
        is_told = value.amounts and (_ASIDE.fullmatch(gap) or _THRESHOLD.fullmatch(self._before(start)))
        is_supposed = (self._supposes(start) and not is_told) or _BOUNDS.fullmatch(gap)
        if not is_firm and (is_supposed or _OTHER_COLUMN.search(column)):
            return
        later = [name for name in self._names if end <= name.start < closing]
        subject = next((name for name in reversed(earlier) if name.is_subject), None)
        if earlier and _ATTACHES.fullmatch(self._prose, earlier[-1].end, start):
            owners = (
                subject if subject and _QUALIFYING.search(self._before(earlier[-1].start)) else earlier[-1]
            ).fellows
            is_firm = is_firm or bool(value.amounts or _ENDS.match(after))
        elif own and own.is_subject and not is_firm:
            return
        elif later and _ATTACHES_BACK.fullmatch(self._prose, end, later[0].start):
            owners = later[0].fellows
            is_firm = is_firm or not own or bool(_IS_AT.search(self._before(start)))
        elif self._entry and (self._columns or is_default or not subject):
            owners = self._entry
        elif subject or earlier:
            nearest = subject or earlier[-1]
            owners = [] if _IN_CONDITION.search(self._before(nearest.start)) else nearest.fellows
        elif later:
            owners = later[0].fellows if len(later) == len(later[0].fellows) else []
        elif len(self._names) == 1 and value.amounts and value.amounts[0] > _SMALL:
            owners = self._names
        else:
            owners = self._topic(opening) if _GOES_ON.match(self._prose, opening) else []
        if own and is_firm and own not in owners:
            own.is_subject = False
        for name in owners:
            if name is not own:
                name.claim.values.append(Stated(value, is_firm))

    def _describe(self, name: _Name) -> None:
        """Take the words from a name to the next subject, with the sentences that go on about it."""
        around = f"{self._before(name.start)}§{self._prose[name.end : name.end + _REACH]}"
        is_agent = bool(_AGENT.search(around))
        if not (name.is_subject or is_agent or name.claim.values):
            return
        opening, end = self._sentence(name.start)
        last = name.fellows[-1].end
        is_entry = name in self._entry
        while end < len(self._prose) and (is_entry or _GOES_ON.match(self._prose, end)):
            end = self._sentence(end)[1]
        others = (other for other in self._names if other.start > last and other.is_subject)
        end = next((o.start for o in others if o.start < end and _VERB.match(self._prose, o.fellows[-1].end)), end)
        words = self._text[last:end] if name.is_subject else self._text[opening:end]
        name.claim.text = " ".join(_SPAN.sub(lambda found: f"`{found[2]}`" if found[1] else "", words).split())
        says = _VERB.match(self._prose, last) or (is_entry and _EXPLAINS.match(self._prose, last))
        name.claim.describes = bool((is_agent or (says and name.is_subject)) and len(name.fellows) == 1)

    def _topic(self, opening: int) -> list[_Name]:
        """Return the names that the last sentence with any names is about."""
        earlier = [name for name in self._names if name.end <= opening]
        last = [name for name in earlier if name.start >= self._sentence(earlier[-1].start)[0]]
        subjects = [name for name in last if name.is_subject] or last
        return subjects[0].fellows if subjects and len(subjects) == len(subjects[0].fellows) else []

    def _follows_default(self, at: int) -> bool:
        before = self._before(at)
        return "default" in before.lower() and bool(_DEFAULT_BEFORE.search(before))

    def _supposes(self, at: int) -> bool:
        """Return whether the clause up to a place gives an instruction, a condition, an example or a choice."""
        return bool(_SUPPOSES.search(re.split(r";|\)|, which", self._before(at))[-1]))

    def _sentence(self, at: int) -> tuple[int, int]:
        index = bisect_right(self._sentences, at)
        return self._sentences[index - 1], self._sentences[index]

    def _before(self, at: int) -> str:
        return self._prose[max(self._sentence(at)[0], at - _REACH) : at]

    def _column(self, at: int) -> str:
        return "".join(self._columns[self._prose.count("|", 0, at) :][:1])
