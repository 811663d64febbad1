"""Reading what a note says of callers and implementations. The caller checks it against a graph.

A clause in one of the forms below is an exact claim, which the code can contradict. Any other sentence that limits who
calls or implements something is a loose claim, which a new caller only puts in doubt.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import StrEnum
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from ...core import limits
from ...core.patterns import lazy_regex
from ..mentions import FENCED_BLOCK


class Relation(StrEnum):
    CALL = "calls"
    USE = "uses"
    IMPLEMENTATION = "implements"
    SUBCLASS = "extends"


class Quantity(StrEnum):
    """What a claim says of its parties."""

    ONLY = "only"
    """Nothing else has the relation to the subject. With no parties, nothing has."""
    NEVER = "never"
    ONE = "one"
    """One thing has the relation, and the note does not name it."""


class Extent(StrEnum):
    """What kind of thing a party is, where the note says so."""

    ANY = ""
    CLASS = "class"
    FILE = "file"
    FOLDER = "folder"
    TESTS = "tests"


class Party(NamedTuple):
    """A caller or an implementation that a claim names. Without a name it is the anchored code, or what holds that."""

    name: str
    extent: Extent = Extent.ANY


class Claim(NamedTuple):
    """A statement on what calls, uses or implements `subject`."""

    said: str
    relation: Relation
    quantity: Quantity
    subject: str
    """Empty if the note leaves it out, or says "it"."""
    parties: tuple[Party, ...]
    topic: str = ""
    """The name that an empty subject may stand for, if the sentence gives one."""
    opens_note: bool = True
    hedged: bool = False
    """Whether it is a rule, or says more than was understood, so that an exception need not make it false."""
    is_loose: bool = False
    """Whether it fits no form. Its parties are then all the words that might be names."""
    direct: bool = False
    counts_tests: bool = False


_LONGEST_SENTENCE = 600
_MOST_CLAUSES = 12
_TRIGGER = lazy_regex(
    r"\b(?:only|sole|solely|single|exclusively|just|once|one|two|three|all calls|every call|always|never|no|not|neither"
    r"|nothing|nobody|none|nowhere|zero|cannot|alone|unused|uncalled|unreferenced|unreachable|dead)\b|n['’]t\b",
    re.IGNORECASE,
)
_SENTENCE_END = lazy_regex(
    r"(?<!e\.g)(?<!i\.e)[.!;](?:\s|$)(?![Nn]o(?:thing|body| one) else)|\n *(?:[-*•] |\d+\. |(?=[A-Z\n]))"
)
_CLAUSE_START = lazy_regex(r"^|[,:] |[(—–] ?| --? |\b(?:and|but|so|because|since|note that|now that) ", re.IGNORECASE)
_CONDITION = lazy_regex(r"\b(?:if|when|whenever|unless|while|until|once|otherwise|then|whether|case|without|default)\b")
_OPENING_CONDITION = lazy_regex(
    r"(?:if|when|whenever|unless|while|until|once|otherwise|on|in(?! production| practice| this repo)|with|without"
    r"|during|after|before|under|for(?! now)|at(?! present| the moment)|from|by default|previously|formerly)\b",
    re.IGNORECASE,
)
_EVEN_TESTS = lazy_regex(r"\b(?:even|including) (?:\w+ ){0,2}test|\btests (?:included|too|either)\b", re.IGNORECASE)
_BUT_TESTS = lazy_regex(
    r"\b(?:outside|except|apart|aside|besides|other than|ignoring|excluding|not counting) (?:\w+ ){0,3}tests?\b"
    r"|\btests aside\b|\b(?:production|non-test)\b",
    re.IGNORECASE,
)
_RULE = lazy_regex(r"\b(?:must|should|may|can|cannot|shall|meant|intended|supposed)(?:n?['’]t)?\b", re.IGNORECASE)
_KINDS = {
    Extent.CLASS: "class|struct|type|interface|trait",
    Extent.FILE: "file|module|script",
    Extent.FOLDER: "folder|directory|package|crate",
    Extent.ANY: "function|method|helper|constructor|macro|constant|field|handler|command",
}
_VERBS = {
    Relation.CALL: r"(?:un)?(?:call|reach)|invok|instantiat|construct|trigger|run",
    Relation.USE: r"(?:un)?(?:us|referenc)|dead",
    Relation.IMPLEMENTATION: r"impl|overrid|satisf|conform",
    Relation.SUBCLASS: r"sub|exten|inherit|deriv",
}

# The parts that the forms are written in.
_PARTS = {
    "kind": "|".join(_KINDS.values()),
    "reserved": r"a(?= (?!(?:calls|uses|never|does|is|has|and|or|only|alone)\b))"
    r"|an|the|this|that|these|those|it|its|is|are|was|were|be|has|and|or|nor|but|so|which|who|as|by|from"
    r"|in|of|to|on|at|for|with|if|when|not|no|never|only|once|one|any|all|some|other|else|nothing|nowhere|anywhere"
    r"|outside|within|inside|there|here|then|now|also|still|currently|we|you|they|them|itself|both|except|because",
    "name": r"`[^`]+`|(?!(?:<reserved>)(?![\w./:#(-]))"
    r"(?>[\w$~@./][\w$@/*-]*(?:(?:\.|::?|#|(?<=-)>)[\w$~@/*-]+)*(?:\(\))?)",
    "named": r"(?:the )?(?:<kind> )?<name>(?: <kind>)?",
    "this": r"it|this|which|(?:this |the |an? )?(?:(?:private|internal|small|static|legacy|old|abstract|base) )*<kind>",
    "tests": r"(?:(?:the|its|our|a|any|unit|integration) )*"
    r"(?:tests|testing(?: purposes)?|test(?: code| suite| files| cases)?)(?![\w/.]\w|/)",
    "own": r"here|internally|(?:this|its|its own|the same|the) <kind>(?! `)",
    "party": r"(?><tests>|<named>|<own>)",
    "by": r"(?:by|from|in|within|inside|via|through|for(?= <tests>))(?: within| inside)?(?: of)?",
    "parties": r"(?P<parties>(?:both )?<party>(?:(?:,? (?:and|or|nor|&)|,)(?: <by>)? <party>){0,20})",
    "subject": r"(?:<this>|(?:this )?(?P<subject><named>))",
    "actor": r"(?:it|this|<parties>)",
    "now": r"(?:(?:currently|now|still|ever|actually|really|directly|itself|also|therefore|deliberately|apparently) )*",
    "helper": r"an? (?:[\w-]+ ){0,2}<kind>",
    "is": r"(?:<subject>(?: is <helper>(?:,| that is)?| is| are| gets|['’]s| that is|,|:)? |is |gets )?<now>",
    "has": r"(?:<subject> )?<now>(?:(?:has|have|there is|there are) )?<now>",
    "must": r"must|should|may|can|shall|is meant to|is intended to|is supposed to",
    "called": r"(?:called|invoked|reachable|reached|used|referenced|instantiated|constructed|implemented|overridden"
    r"|subclassed|extended)(?: directly)?",
    "calls": r"(?:calls?|invokes?|uses?|references?|instantiates?|constructs?|implements?|overrides?|subclass(?:es)?"
    r"|extends?|inherits? from|derives? from)(?: into)?",
    "calling": r"calling|using|implementing|extending|overriding",
    "caller": r"(?:(?:direct|remaining|production|non-test|known|concrete|real|current) )?"
    r"(?:(?:caller|call[ -]?site|user|usage|use|reference|implementation|implement[eo]r|impl|override|subtype)s?"
    r"|subclass(?:es)?)",
    "only": r"only|solely|exclusively|just",
    "one": r"(?:<only> |exactly )?(?:one|a single)",
    "sole": r"(?:one and )?only|sole|single|one",
    "place": r"(?:place|code|one|thing|<kind>)s?",
    "not": r"never|not|no longer",
    "unused": r"unused|uncalled|unreferenced|unreachable|dead code",
    "nothing": r"(?:nothing|nobody|no[ -]one|no code|no <kind>)(?: else)?(?: in (?:the|this) <project>)?",
    "except": r"except(?: for)?|but|other than|apart from|besides|outside(?: of)?",
    "object": r"<subject>(?: directly)?",
    "subject2": r"<this>|(?P<subject2><named>)",
    "project": r"repo|repository|project|code ?base|tree|code",
    "limit": r"(?:(?:but|and|only|at least) )*(?:if|when|unless|while|until|except|other than|apart|on|in|during|for)\b"
    r"(?! (?:<by> |for )?<tests>| now\b)",
    "alone": r"(?:,? and|[,;.]) (?:<by> )?(?:nowhere|nothing|no one|nobody) else(?: does| <calls> it)?",
    "limiting": r"(?<!not )(?<!longer )(?:<only>|sole|single|every(?= call to)|always(?= <called> (?:through|via)))",
    "few": r"one|two|three",
    "denying": r"never|not(?! only)|no|neither|nothing|nobody|\w+n['’]t",
    "passive": r"called|invoked|reached|reachable|triggered|implemented|overridden|subclassed|runs?(?= (?:only )?from)",
    "active": r"(?:call|reach|implement|conform)(?:e?s|ing)?(?: to)?|invok(?:es?|ing)|satisfies",
    "users": r"(?:callers|call[ -]?sites?|implementations?(?! detail)|implement[eo]rs?|subclass(?:es)?)",
}
_FORMS = {
    Quantity.ONLY: (
        r"<is><only> <now><called> (?:<by> |(?=here|internally))<parties>",
        r"<is><called> (?:<only> (?:<by> |(?=here|internally))|<by> <only> )<parties>",
        r"<is><called> <by> <parties>(?: only| alone|<alone>)",
        r"<parties> <calls> <object><alone>",
        r"<is>(?:<only> )?<called> (?:<only> |exactly )?(?:once(?=[,:]| \()|<by> <one> place)"
        r"(?:[,:] | \(| )(?:<by> )?<parties>",
        r"(?:<subject> )?<must> (?:<only> <now>be <called>|be <called> <only>|be <only> <called>) <by> <parties>",
        r"<now>only <parties> <now>(?:<must> )?<calls> <object>",
        r"(?:<subject> is )?<helper> (?:that|which) only <parties> <calls>",
        r"all calls (?:of|to) <subject> (?:come|are|are made) <by> <parties>",
        r"<has>no other <caller> (?:than|<except>) <parties>",
        r"<actor> (?:is|are) <now>the <sole> <place> <calling> <object>",
        r"<actor> (?:is|are) <now>the <sole> (?=`|(?-i:[A-Z]))(?P<subject><name>) <caller>",
        r"<parties> alone <calls> <object>",
        r"(?:<actor> (?:is|are) <now>)?(?:the |its )?<sole> <caller>(?: (?:of|for) <subject>)?",
        r"<actor> (?:is|are) <now>(?P<subject><name>)['’]s <sole> <caller>",
        r"(?:<actor> (?:is|are) <now>)?the <sole> <place> (?:that|which|to) <now><calls> <object>",
        r"(?:<actor> (?:is|are) <now>)?the <sole> place (?:where )?<subject> is <called>(?: from)?",
        r"(?:the |its |(?P<subject><name>)['’]s )?<sole> <caller>(?: is| are|:) <now><parties>",
        r"(?:the )?<sole> <caller> (?:of|for) <subject>(?: is| are|:) <now><parties>",
        r"the <sole> <place> (?:that|which|to) <calls> <object> (?:is|are) <parties>",
        r"<has>(?:<one>|(?:<only> |exactly )?(?:two|three)) <caller>(?:[,:] | \(| ?[—–] ?)<parties>",
        r"<nothing> <except> <parties> <now><calls> <object>",
        r"<nothing> <now><calls> <object>(?:,? <except>(?: <by>)? <parties>)?",
        r"<is>(?:<not> <now><called>|<called> (?:<by> )?(?:nowhere|nothing)|<unused>)"
        r"(?: (?:<by> )?any(?:where|thing|one))?(?:,? (?:from )?<except>(?: <by>)? <parties>)?",
        r"<subject> (?:is|are)n['’]t <now><called>(?: (?:<by> )?any(?:where|thing|one))?"
        r"(?:,? (?:from )?<except>(?: <by>)? <parties>)?",
        r"<has>(?:no|zero) <caller>(?: left)?(?: (?:of|to) <subject2>)?(?:,? <except>(?: <by>)? <parties>)?",
        r"<subject> does(?: not|n['’]t) have any <caller>",
    ),
    Quantity.NEVER: (
        r"<is><not> <now><called> <by> <parties>",
        r"<subject> (?:is|are)n['’]t <now><called> <by> <parties>",
        r"(?:<subject> )?(?:<must>(?: never| not|n['’]t)|cannot|can['’]t) be <called> <by> <parties>",
        r"(?:<actor> )?<now>(?:never|no longer|(?:does|do|will|<must>)(?: never| not|n['’]t)) <now><calls> <object>",
        r"(?:nothing|no code|no <kind>) (?:in|under|inside) <parties> <now><calls> <object>",
        r"no (?P<parties><tests>) <now><calls> <object>",
    ),
    Quantity.ONE: (
        r"<has><one> <caller>(?: of <subject2>)?",
        r"<is>(?:<only> )?<called> <by> <one> place",
    ),
}
# What may follow a claim without limiting it.
_END = (
    r"(?: (?:today|now|yet|any ?more|at all|at present|at the moment|so far|for now|directly|either|itself|anywhere"
    r"|left|in production(?: code)?|in (?:the|this|our) (?:whole |entire )?<project>))*"
    r"(?=$|\)| ?[—–]| --? |[,:] (?!<limit>)| \((?!<limit>)| (?:and|but|so|because|since|which)\b(?! <limit>)"
    r"|(?P<occasion> (?:to|during|at|on|after|before|with|as part of) ))"
)
# A loose claim has a limiting word near a word for calling or implementing.
_LOOSE_FORMS = (
    r"\b(?:<limiting>(?! calls(?! to))|<denying>)(?: [^ ,]+){0,5}? "
    r"(?P<verb><active>|(?:<users>|caller) (?:of|for)) <subject>(?!\w)",
    r"\b(?:(?:<limiting>|<denying>)(?: (?!so )[^ ,]+){0,2}?|ha(?:s|ve) <few>) (?P<verb><passive>|<users>)\b",
    r"\b(?P<verb><passive>)(?: <limiting>| <by>(?: [^ ]+){1,4}? (?:<denying>|only))\b",
    r"\b(?P<verb>unreachable) from",
)
_LOOSE_SUBJECT = (
    r"(?<![^ (])<subject> (?:is|are|gets|has|have|runs) <now>"
    r"(?:<denying>|<limiting>|<passive>|<few>|un)"
)
# Advice to callers, history and talk of other code do not become false through a new caller.
_NO_STATEMENT = lazy_regex(
    r"\b(?:was|were|used to|previously|formerly|assume|not the|not only|longer only|(?:that have|with) no)\b"
    r"|\bnot implemented|(?:^(?:never|only|do not|don['’]t) (?:call|invoke)|\b(?:must|should))\b(?!.* (?:from|by) )",
    re.IGNORECASE,
)
_MORE_PARTIES = lazy_regex(
    r",? (?:and|or) (?:the|an?|its|their|some|any|other|others|several|two|by|from|in|so on)\b|, (?:the|plus|etc|among)"
    r"|[, (]+(?:and )?(?:mostly|usually|normally|probably|I think)\b",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def read_claims(text: str) -> tuple[Claim, ...]:
    """Return the claims that `text` makes about callers, users and implementations."""
    if not _TRIGGER.search(text):
        return ()
    sentences = _SENTENCE_END.split(FENCED_BLOCK.sub("", text).replace("**", "").strip())
    claims = (
        claim._replace(counts_tests=bool(_EVEN_TESTS.search(text)))
        for number, sentence in enumerate(" ".join(written.split()).lstrip("-*• ") for written in sentences)
        if len(sentence) <= _LONGEST_SENTENCE and "?" not in _without_names(sentence) and _TRIGGER.search(sentence)
        for claim in list(_exact_claims(sentence, number == 0)) or _loose_claims(sentence)
    )
    return tuple(islice(claims, limits.NOTE_CLAIMS))


def _loose_claims(sentence: str) -> list[Claim]:
    """Return the sentence's one loose claim, if it limits who calls or implements something."""
    found = next(filter(None, (_pattern(form).search(sentence) for form in _LOOSE_FORMS)), None)
    if found is None or _NO_STATEMENT.search(sentence):
        return []
    about = found if "subject" in found.groupdict() else _pattern(_LOOSE_SUBJECT).search(sentence, 0, found.end())
    subject = _party(about["subject"]).name if about and about["subject"] else ""
    words = _pattern(r"(?<![\w`'’])(?!(?:<active>|<passive>|<users>)\b)<name>").findall(sentence)
    is_denial = _pattern(r"\b(?:<denying>|unreachable)\b").search(found[0])
    has_exception = _pattern(r"\b(?:<only>|<except>(?! never| not)|other|else)\b").search(sentence)
    claim = Claim(
        said=sentence,
        relation=_relation(found["verb"]),
        quantity=Quantity.NEVER if is_denial and not has_exception else Quantity.ONLY,
        subject=subject,
        parties=tuple(Party(name) for name in dict.fromkeys(map(_bare, words)) if name not in ("", subject)),
        hedged=True,
        is_loose=True,
    )
    return [claim]


def _exact_claims(sentence: str, is_first: bool) -> Iterator[Claim]:
    if _OPENING_CONDITION.match(sentence):
        return
    if not _pattern(r"<called>|<calls>|<caller>|<calling>|<unused>").search(sentence):
        return
    done = 0
    for start in (found.end() for found in islice(_CLAUSE_START.finditer(sentence), _MOST_CLAUSES)):
        if start < done or sentence.count("`", 0, start) % 2:
            continue
        matches = [
            (found, quantity)
            for quantity, forms in _FORMS.items()
            for form in forms
            if (found := _pattern(form + _END).match(sentence, start))
        ]
        if matches:
            found, quantity = max(matches, key=lambda match: match[0].end())
            done = found.end()
            if claim := _claim(found, quantity):
                yield claim._replace(opens_note=is_first and not start)
                # The clause may start at the last of several subjects.
                listed = claim.subject and _pattern(r"(?:<name>, )*<name>,? and ").fullmatch(sentence, 0, start)
                for name in _pattern("<name>").findall(listed[0].removesuffix(" and ")) if listed else ():
                    if re.search(r" (?:are|have) ", found[0]):
                        yield claim._replace(said=sentence[: found.end()], subject=_bare(name))


def _claim(found: re.Match[str], quantity: Quantity) -> Claim | None:
    sentence, groups = found.string, found.groupdict()
    before, after = sentence[: found.start()], sentence[found.end() :]
    named = groups.get("subject2") or groups.get("subject") or ""
    listed = groups.get("parties") or ""
    spans = [range(*found.span(group)) for group in ("subject", "subject2", "parties") if groups.get(group)]
    wording = "".join(" " if any(at in span for span in spans) else sentence[at] for at in range(*found.span()))
    parties = [_party(party[0]) for party in _pattern(r"(?<![^ ,])<party>(?![^ ,])").finditer(listed)]
    if not parties and (quantity is Quantity.NEVER or _pattern(r"\b<sole> (?:<caller>|<place>)").search(wording)):
        parties = [] if quantity is Quantity.ONE else [Party("")]
    # "Only called by `reset` on shutdown" still names the caller. "Never called on shutdown" rules out nothing.
    is_limited = groups["occasion"] or "else" in wording.lower().split() or _CONDITION.search(_without_names(before))
    if is_limited and not (quantity is Quantity.ONLY and listed):
        return None
    is_partial = groups["occasion"] not in (None, " to ") or (quantity is Quantity.ONLY and _MORE_PARTIES.match(after))
    if quantity is not Quantity.NEVER and _BUT_TESTS.search(sentence) and Party("", Extent.TESTS) not in parties:
        parties.append(Party("", Extent.TESTS))
    verbs = _pattern(r"\b(?:<called>|<calls>|<caller>|<calling>|<unused>)\b").findall(wording)
    topic = _pattern(r"(?P<name><name>),? $" if wording.lower().startswith("which") else r"^(?:the )?(?P<name><name>) ")
    said = found[0] + ")" * (found[0].count("(") > found[0].count(")"))
    return Claim(
        said=said,
        relation=_relation(verbs[-1]),
        quantity=quantity,
        subject=_party(named).name if named else "",
        parties=tuple(parties),
        topic=_bare(earlier["name"]) if (earlier := topic.search(before.rstrip("("))) else "",
        hedged=bool(_RULE.search(wording) or is_partial),
        direct="direct" in wording.lower() or sentence[: found.end()].endswith("directly"),
    )


def _relation(verb: str) -> Relation:
    return next(key for key, stem in _VERBS.items() if re.search(rf"\b(?:{stem})", verb, re.IGNORECASE))


def _party(written: str) -> Party:
    if _pattern("<tests>").fullmatch(written):
        return Party("", Extent.TESTS)
    if _pattern("<own>").fullmatch(written):
        name, kind = "", "file" if written.lower() == "internally" else written.rpartition(" ")[2]
    else:
        found = _pattern(r"(?:the )?(?:(?P<first><kind>) )?(?P<name><name>)(?: (?P<last><kind>))?").fullmatch(written)
        assert found
        name, kind = _bare(found["name"]), found["first"] or found["last"] or ""
    return Party(name, next((key for key, kinds in _KINDS.items() if kind.lower() in kinds.split("|")), Extent.ANY))


def _bare(name: str) -> str:
    """Return a name without its backticks, arguments and receiver."""
    return re.sub(r"^(?:self\.|this\.|cls\.|\./)|\(.*|/\*+$", "", name.strip("`").strip()).replace("->", ".")


def _without_names(text: str) -> str:
    return re.sub(r"`[^`]*`", "_", text)


@cache
def _pattern(form: str) -> re.Pattern[str]:
    """Compile a form, with each `<part>` written out. This waits for the first note that needs it."""
    count = 1
    while count:
        form, count = re.subn(r"(?<!\(\?P)<(\w+)>", lambda part: f"(?:{_PARTS[part[1]]})", form)
    return re.compile(form, re.IGNORECASE)
