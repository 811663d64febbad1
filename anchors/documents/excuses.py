"""Whether the words around a mention show that it need not exist.

The patterns read prose in lower case, in which `§` stands for the mention and `¤` for any other code.
"""

from __future__ import annotations

import re
from functools import lru_cache

from .model import DocumentMention, MentionKind, Passage
from .records import DECISION_TITLE

_REACH = 400
"""How many characters count on each side of a mention."""
_HEADING_WORDS = 4
"""A lead-in no longer than this stands for a heading."""
_CODE = re.compile(r"(?<!`)(`{1,2})[^`]{1,300}\1|(?<=\])\([^()\s]{1,300}\)")
_COMMENT_ABOVE = re.compile(r"^ *(?:#|//)(.*)\n.*\Z", re.M)
_COMMENT_BESIDE = re.compile(r".*? (?:#|//)(.*)")
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<!\bvs)[.!?] |[。！？]")
# In "`purge` drops rows that were deleted", the removal is the code's work.
_SIDE_CLAUSE = re.compile(
    r"(?<!note |back )(?<!commit )(?<!tag )(?<!§ )(?<!§, )(?<!§ \()"
    r"\b(?:that|which|whose|when(?:ever)?|if|after|once|whether|until|unless)"
    r" (?!v?\d+\.[\dx]|v\d|version \d|you(?: are|'re) (?:upgrad|migrat|com)ing)[^,;:§()|—]*+(?!§)"
)

_REMOVED = (
    r"(?:removed|deleted|dropped|renamed|replaced|retired|superseded|deprecated|discontinued|eliminated|scrapped"
    r"|sunset)"
)
_CHANGED = rf"(?:{_REMOVED}|moved|merged|split|folded|inlined|consolidated|extracted|ported|migrated|reverted)"
_MADE = r"(?:added|introduced|written|designed|built|created|made|chosen)"
_RELEASE = r"(?:v\d|version \d|release \d|\d+\.[\dx]|20\d\d|#\d|pr #?\d|commit )"
_AND = r"(?:,|,? and|,? or|,? nor| ?/) ?(?:the )?"
# The mention, as one of a list that follows a phrase or leads up to one.
_OBJECT = rf"(?:the |an? |any )?(?:¤{_AND}){{0,12}}§"
_ADJECTIVE = r"(?:(?!(?:by|in|from|with|to|via|using|through|at|on|and|or) )[\w-]+ )?"
_SUBJECT = rf"§(?:{_AND}¤)*"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_SAID_OF_IT = _any_of(
    rf"{_SUBJECT}(?: \w+){{0,2}},? (?:which |that )?(?:was|were|had|became|lived|existed)\b(?! {_MADE})",
    rf"{_SUBJECT}(?: \w+){{0,2}} (?:(?:do|does|did)(?: not|n't) exist|went away|ha(?:s|ve) gone)",
    rf"{_SUBJECT}(?: \w+)?(?: is| are| ha(?:s|ve) been)? (?:merged|folded|consolidated) into (?:\w+ ){{0,2}}¤",
    rf"{_SUBJECT} {_CHANGED} (?:in)?to ¤",
    rf"\b(?:got rid of|killed|(?:was|were) (?:called|named|in)|there (?:was|were)|you used|plans? to add) {_OBJECT}",
    rf"\b(?:release|version|\d\.[\dx]+) (?:removes|drops|deletes|renames) (?:support for )?{_OBJECT}",
    rf"\b(?:replace|rename) (?:\w+ ){{0,3}}{_SUBJECT} (?:with|by|to) ¤",
    rf"{_SUBJECT}(?: \w+){{0,2}},? (?:which |that )?(?:is|are) (?:now |also |long )?(?:gone|obsolete|deprecated)\b",
    rf"{_SUBJECT} (?:is|are) no more\b(?! than)|\bsupport for {_OBJECT} (?:has )?ended",
    r"^\W*§ ?(?:→|->|=>) ?¤\W*$",
    rf"\b(?:if|you) (?:\w+ ){{0,2}}still (?:\w+ ){{1,2}}{_OBJECT}|\bstop (?:calling|using|importing) {_OBJECT}",
    rf"{_SUBJECT} (?:is|are) (?:now (?:{_REMOVED}|(?:called |named )?¤)|{_REMOVED}(?:\W*$|[,;:]| (?:by|to|with) ¤))",
    rf"{_SUBJECT}[-–—:(,| ]+(?:now |since )?(?:{_REMOVED}|gone|obsolete|legacy)(?: ?[).;,|]| ?$| (?:in|to|by|with) )",
    r"§ used to |§,? \(?now ¤|§ \w+[^e]ed (?:the|an?|all|each|every|its) ",
    rf"\bthe {_REMOVED} [^,;:§]{{1,60}} (?:and|or) {_OBJECT}",
    rf"(?:^\W*|\b(?:you can|safely|please) )(?:remove|delete|drop) {_ADJECTIVE}{_OBJECT}(?: from| if| once)",
    rf"\b(?:old|older|earlier|former|legacy|previous|original|obsolete|defunct|{_REMOVED}) {_ADJECTIVE}{_OBJECT}",
    rf"\b(?:instead of|rather than|in place of|replaces|replacing|supersedes|successor \w+|replacement for) {_OBJECT}",
    rf"\bprefer [^;§]{{1,80}} (?:over|to) {_OBJECT}",
    rf"\b(?:{_CHANGED}|migrating|upgrading|switched) from {_OBJECT}",
    rf"(?:\b(?:there(?: is| are|'s)|has|ships) no|[(,] ?(?:was|not)) {_OBJECT}",
    rf"\b(?:do not|don't|never) (?:use|create|add) {_OBJECT}(?! (?:directly|without|inside|outside|in an?|unless)\b)",
)
_PAST = _any_of(
    rf"\b(?:was|were|been|got|since|we|we've|i|has|have|will be)(?: \w+ly| later| also| all| both| now)? {_CHANGED}",
    rf"\b{_CHANGED} (?:in|since|as of|after) {_RELEASE}|\b{_RELEASE}[\w.]* {_CHANGED}|\b{_REMOVED} in favou?r",
    rf"^[^\w§¤]*(?:previously|{_CHANGED})\b(?!(?: \w+){{1,2}} (?:are|is|can|will|go|stay|remain|use|keep)\b)",
    r"\b(?:no longer|any ?more(?! \w)|anymore|it(?:'s| is) gone)\b",
    r"\b(?:formerly|historically|originally|in the past|at one point|back when)\b",
    r"\b(?:before|prior to|until) the (?:\w+ )?(?:rewrite|refactor(?:ing)?|rename|redesign|reorgani[sz]ation)\b",
    r"\b(?:old|original|earlier|previous|first) (?:design|implementation|approach|code|version) (?:\w+ed|had|was)\b",
    r"\b(?:(?:removal|deletion|rename|renaming) of|(?:after|since) (?:removing|deleting|renaming)) (?:the )?[§¤]",
    r"(?:^|[;:—] )(?:removing|deleting|renaming) [§¤] (?:is|was)\b",
    rf"\b(?:upgrading|migrating|coming) from {_RELEASE}",
    r"(?<!\bis )(?<!\bare )\bused to (?:be|live|have|exist)\b|\b(?:we|it|this|they|you) used to\b",
    r"\b(?:re-?introduce|not re-?add|(?:bring|add)(?: \S+)? back)\b",
    r"\b(?:was|were) previously|\bpreviously(?:[,:]| [§¤]| (?:called|named|known)| (?:\w+ )?(?:by|in|as|at)\b)",
    rf"\b(?:before|prior to|until) {_RELEASE}|\b(?:older|earlier|previous|old|prior) (?:versions?|releases?)\b",
    r"\b(?:older|earlier|previous) (?:revisions?|commits?|iterations?)\b|\b(?:commit|tag|revision) (?:that )?still\b",
    r"\b(?:not yet (?:implemented|built|exist)|will be implemented|hypothetical|imagine|suppose)\b",
    # The plainest words for it in the languages that manuals are most often translated into.
    r"已被?(?:移除|删除|刪除|废弃|弃用|重命名)|不再|削除され(?:まし)?た|廃止|(?:제거|삭제)되었|더 이상",
    r"\b(?:eliminad[oa]|removid[oa]|supprimé|entfernt|удал[её]н|ya no\b|nicht mehr)",
)
# Even in a sentence about the past, such as the code that took the place of what was removed.
_SAID_TO_EXIST = _any_of(
    r"^[^\w¤]*§[-–—: ]+(?!(?:is|was|has|as|plus|across) )\w+s (?:the|an?|all|each|every|older|previous) ",
    r"§ no longer (?!exist|work|ship|appl|live|is)\w+s\b|§ (?!is|was|has|does|as|class)\w+s [^,;:.]*no longer",
    rf"(?:[;:—–(]|, so|, please| -) ?(?:use|see|call|prefer) {_OBJECT}|§ instead\b(?! of)",
    rf"\b(?:in favou?r of|{_CHANGED} (?:by|with|to|into)|now(?: \w+){{0,2}}) {_OBJECT}",
)
_STILL_THERE = re.compile(r"§ (?:is|was|has been) deprecated\W+(?:but|though|although|yet|and) (?:it |is ){0,2}still")
_FORBIDS = re.compile(r"\W*(?:so,? |please )?(?:do not|don't|never|avoid)\b")
_PRONOUN = re.compile(r"(?:it|they|both|all|this|that|these|those)\b")
_LABEL = _any_of(
    rf"\W*(?:\d+\. )?(?:{_REMOVED}|gone|old|before|legacy|previously|history|historical(?: \w+)?|planned|future|todo"
    r"|bad(?: example)?|(?:do not|don't|never) use|breaking(?: changes?)?|migration(?: note)?)(?: \([^)]*\))?(?::|$)",
    r"\W*version(?:changed|removed)::",  # Sphinx's directives.
)
_TICKED = re.compile(r"[\W\d]{0,40}\[[xX]] ")
_INTRODUCES_REMOVALS = re.compile(
    rf"\b(?:{_REMOVED}|gone|obsolete)\W*$|\b(?:old|{_REMOVED}) (?:[\w-]+ )?\w+:\W*$"
    r"|\b(?:replaces|supersedes)(?: the| these)?(?: following)?(?: \w+)?:\W*$"
)
_PAST_HEADING = _any_of(
    rf"^[\W\d]*(?:{_REMOVED}|removals?|deprecations?|obsolete|legacy|old|former|previous(?:ly)?|historical)\b",
    r"^[\W\d]*(?:completed|resolved|rejected|proposed|planned|future|todo)\b",
    rf"(?<!\bis )(?<!\bare )\b(?:{_REMOVED}|legacy|historical|obsolete)\W*$",
    r"^[\W\d]*(?:history|migration|upgrading|changes|fixed|before(?: \(.*|\W+(?:and\W+)?after)?|alternatives)\W*$",
    r"\b(?:change ?log|release notes|what'?s new|what(?:'s| has)? changed|no longer|roadmap|implementation plan)",
    r"\b(?:(?:breaking|recent|api|notable) (?:changes?|updates)|what (?:was|got) (?:built|done))",
    r"\b(?:version|release|revision|change|audit|migration) history",
    r"\b(?:migrat|upgrad)(?:e|ing|ion) (?:from|to|guide|notes|path|v?\d)|alternatives considered|considered options",
    rf"\b(?:changes|changed|new|{_REMOVED}) (?:in|since|from) {_RELEASE}",
    r"^\W*(?:(?:v|version |release )\d+\.\d|\d+\.\d+\.\d+(?:\W*$| ?[-–(]))|\b20\d\d-\d\d-\d\d\b",
)
_HOW_TO = re.compile(r"[\W\d]*(?:how to|(?:updat|writ|mak|avoid|generat|maintain|edit|handl)(?:e|ing)?)\b")
_CLEANING = re.compile(r"\b(?:remove|delete|clean|clear|purge|prune|drop)\b")
_BEFORE_A_DECISION = re.compile(r"\W*(?:context|background|problem|motivation|options)")
_PAST_COLUMN = re.compile(rf"\W*(?:old|before|was|former|previous|legacy|original|instead of|replaces|{_REMOVED})")
_RELEASE_COLUMN = re.compile(r"\W*(?:v\d|\d+\.[\dx])")
_SUCCESSOR_COLUMN = re.compile(r"\W*(?:removed|renamed|replace(?:ment|d)|new name|now\W*$|use instead)")
_PAST_CELL = re.compile(rf"\|\W*(?:{_REMOVED}|gone|obsolete)(?:\W*\|| (?:in|to|by|with|since) |[;,.:(]| [-–—(])")

_USERS_PROJECT = _any_of(
    r"\b(?:your|user'?s'?|(?:consumer|consuming|target|downstream|generated|scaffolded)(?:'s)?) "
    r"(?!local |fork|clone|checkout)(?:[\w.-]+ ){0,2}"
    r"(?:projects?|apps?|applications?|repos?|repository|codebase|workspace|home|site)\b",
    r"\byour (?:own )?§|\b(?:to|in) your package\.json",
)
_MADE_LATER = re.compile(
    r"\b(?:creates?|creating|generates?|writes?|produces?|scaffolds?|(?:file|folder|directory) (?:called|named)"
    r"|(?:saved?|written|generated|created)(?: it| this| them)? (?:to|as|in|at))"
    r"(?: (?:an?|the|new|file|folder|directory|to|at)){0,4}:? §"
)
_QUOTED_EXAMPLE = re.compile(r'\b(?:e\.g\.|for example|such as|like|example)[,:]? ["“][^"”]* [^"”]*§')
_NAMING_EXAMPLE = re.compile(r"\b(?:naming|file ?names)\b.*§")
_PLACEHOLDER = re.compile(r"(?:^|[/._-])(?:foo|bar|baz|xxx|[Mm]y|[Yy]our)(?:$|[/._-]|[A-Z][a-z])|path/to/")
_PLACEHOLDER_TREE = re.compile(r"(?: *[`~]{3}.*\n)?[ <~/]*(?:my|your|example|sample)[-_][\w>-]+/? *(?:#.*)?\n *[├└|+`]")


def is_excused(passage: Passage, mention: DocumentMention) -> bool:
    """Tell whether a mention is one of the past, of a plan, of an example or of the reader's own project."""
    before, after = _sides(passage, mention)
    (*earlier, opening), (ending, *later) = _SENTENCE_END.split(before), _SENTENCE_END.split(after)
    sentence = f"{opening}§{ending}"
    headings = [_prose(heading) for heading in passage.headings]
    leads = passage.lead_in.split("\n")
    header = leads.pop() if "|" in leads[-1] and "|" in before + after and not passage.is_example else ""
    lead_in = _SENTENCE_END.split(_prose(" ".join(leads)).rstrip(". "))[-1]
    return bool(
        _speaks_of_past("".join(earlier[-1:]), sentence, "".join(later[:1]))
        or any(_LABEL.match(_prose(text[:_REACH])) for text in (before if passage.is_example else passage.text, *leads))
        or any(map(_TICKED.match, (passage.text, *leads)))
        or _introduces_past(lead_in, mention)
        or _is_past_section(headings)
        or (header and _is_past_row(before, after, header))
        or _QUOTED_EXAMPLE.search(sentence)
        or (mention.kind is MentionKind.PATH and _NAMING_EXAMPLE.search(sentence))
        or (mention.kind is not MentionKind.NAME and _PLACEHOLDER.search(mention.written))
        or (passage.is_example and _PLACEHOLDER_TREE.match(passage.text))
        or (mention.kind in (MentionKind.PATH, MentionKind.SCRIPT) and _is_readers_own(sentence, lead_in, headings))
    )


def _speaks_of_past(preceding: str, sentence: str, following: str) -> bool:
    sentence = _SIDE_CLAUSE.sub("", sentence)
    if _STILL_THERE.search(sentence):
        return False
    if _SAID_OF_IT.search(sentence):
        return True
    if _FORBIDS.match(sentence) and _PAST.search(preceding):
        return True
    if _PRONOUN.match(following) and _PAST.search(_SIDE_CLAUSE.sub("", following[1:])):
        return True
    return bool(_PAST.search(sentence)) and not _SAID_TO_EXIST.search(sentence)


def _introduces_past(lead_in: str, mention: DocumentMention) -> bool:
    if mention.kind is MentionKind.SCRIPT and _CLEANING.search(lead_in):
        return False  # In "To remove old rows:", the removal is the command's work.
    lead_in = _SIDE_CLAUSE.sub("", lead_in)
    is_heading = lead_in.count(" ") < _HEADING_WORDS and _is_past_heading(lead_in)
    return bool(is_heading or _PAST.search(lead_in) or _INTRODUCES_REMOVALS.search(lead_in))


def _is_past_heading(heading: str) -> bool:
    return bool(_PAST_HEADING.search(heading)) and "still" not in heading and not _HOW_TO.match(heading)


def _is_past_section(headings: list[str]) -> bool:
    if any(map(_is_past_heading, headings[1:] or headings)):
        return True
    return bool(headings and DECISION_TITLE.match(headings[0])) and any(map(_BEFORE_A_DECISION.match, headings))


def _is_past_row(before: str, after: str, header: str) -> bool:
    """Tell whether a table's row is marked as removed, or the mention's column holds what was."""
    columns = _prose(header).strip("| ").split("|")
    place = min(before.lstrip("| ").count("|"), len(columns) - 1)
    own, later = columns[place], columns[place + 1 :]
    return bool(
        _PAST_COLUMN.match(own)
        or _PAST_CELL.search(f"{before}§{after}")
        or (_RELEASE_COLUMN.match(own) and any(map(_RELEASE_COLUMN.match, later)))
        or any(map(_SUCCESSOR_COLUMN.match, later))
    )


def _is_readers_own(sentence: str, lead_in: str, headings: list[str]) -> bool:
    return bool(_MADE_LATER.search(sentence)) or any(map(_USERS_PROJECT.search, (sentence, lead_in, *headings[-1:])))


def _sides(passage: Passage, mention: DocumentMention) -> tuple[str, str]:
    """Return the prose before a mention and after it. In an example, that is a comment above it or beside it."""
    masked, line_starts = _laid_out(passage.text)
    start = line_starts[min(max(mention.line - passage.line, 0), len(line_starts) - 1)] + mention.column
    end = start + len(mention.written)
    before, after = masked[max(start - _REACH, 0) : start], masked[end : end + _REACH]
    if passage.is_example:
        above, beside = _COMMENT_ABOVE.search(before), _COMMENT_BESIDE.match(after)
        return f"{_prose(above[1])}: " if above else "", f" {_prose(beside[1]) if beside else ''}"
    if masked[start : start + 1] == "\0":
        before = before.rstrip("\0").removesuffix("¤")
    return _plain(before), _plain(after)


@lru_cache(maxsize=4)
def _laid_out(text: str) -> tuple[str, list[int]]:
    """Return a passage's masked text, and where its lines start. A passage may have thousands of findings."""
    return _masked(text), [0, *(found.end() for found in re.finditer("\n", text))]


def _masked(text: str) -> str:
    """Replace code and the targets of links, so that every other character keeps its place."""
    return _CODE.sub(lambda found: ("¤" if found[1] else "\0").ljust(len(found[0]), "\0"), text)


def _plain(masked: str) -> str:
    words = re.sub(r"[\0*\[\]]|:\w+:(?=¤|$)|\b_|_\b|^ *>", "", masked, flags=re.M)
    return re.sub(r"\s+", " ", words).replace("’", "'").lower()


def _prose(text: str) -> str:
    return _plain(_masked(text[-2 * _REACH :])).strip()
