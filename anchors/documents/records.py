"""Which documents are records of the past or of a plan, and which are instructions to coding agents."""

from __future__ import annotations

import re

from .model import Document

_AGENT_FOLDER = r"(?:^|/)\.(?:[\w-]+/(?:rules|skills|commands?|agents?|prompts|instructions|steering)|clinerules)/"
_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:AGENTS?|CLAUDE|CRUSH|GEMINI|QWEN|WARP)(?:\.\w+)?\.md|SKILL\.md|copilot-instructions\.md"
    rf"|\.junie/guidelines\.md|\.(?:cursor|windsurf|cline)rules)$|\.(?:mdc|instructions\.md)$|{_AGENT_FOLDER}"
)

# The patterns below read names as `_slug` spells them.
_DATE = re.compile(r"(?<!\d)(?:20\d\d-(?:0[1-9]|1[0-2]|q[1-4])|20\d\d[01]\d[0-3]\d|[0-3]\d-[0-3]\d-20\d\d)(?!\d)")
_VERSION = re.compile(
    r"(?:(?:docs?-)?(?:v|version-)\d+|\d+(?=-[\dx]))(?:-\d+|-x)*(?:-(?:docs|final|alpha|beta|rc)\d*)?"
)
_MANUAL = re.compile(r"docs?|documentation|content|site|website|manual|versions")
_DECISIONS = re.compile(r"(?:.*-)?(?:adrs?|decisions?|decision-records)")
# Not even an instruction file in one of these is about the project as it is.
_FOREIGN_FOLDER = re.compile(
    r"(?:.*-)?(?:fixtures?|templates?|snapshots|archives?|archived)|test-?(?:data|files|cases|resources)|goldens?"
    r"|scaffolds?|skeletons?|boilerplates?|(?:sample|example)-outputs?|versioned-.*|attic|obsolete|superseded"
)
_RECORD_FOLDER = re.compile(
    r"(?:.*-)?(?:change-?logs?|plans|proposals|rfcs|post-?mortems?|retrospectives|investigations|spikes|prds?)"
    r"|changelog-d|changesets?|news(?:fragments|-d)?|release-?notes|relnotes|whats-?new|blogs?|posts|announcements"
    r"|planning|roadmaps?|backlog|drafts|completed|done|old|deprecated|historical|rejected|epics|sprints|retros"
    r"|incidents|meetings?|meeting-notes|journal|devlogs?|worklogs?|handovers?|bug-?fixes|migration-guides?|20\d\d"
)
# Code has folders with these names too, so their README is checked.
_LIKELY_RECORD_FOLDER = re.compile(
    r"changes|releases|history|migration|migrating|upgrade|upgrading|plan|specs?|rfc|tasks|todos?|issues|tickets"
    r"|reports?|results|research|analysis|audits?|reviews|legacy|designs|design-(?:notes|docs)"
)
_RECORD_NAME = re.compile(
    r"(?:^|-)(?:change-?logs?|release-?notes?|relnotes|what-?s-?new|breaking-changes|roadmap|post-?mortem|retrospective"
    r"|proposal|prd|(?:migration|upgrade|upgrading)-(?:guide|notes)|(?:implementation|migration|refactor(?:ing)?)-plan"
    r"|(?:migrat|upgrad)(?:e|ing|ion)-(?:from|to|v?\d+)|v\d+-(?:migration|upgrade)|to-\w+-migration|^migration-\w+-to|lessons-learned"
    r"|(?:version|release|revision)-history|implementation-(?:summary|status|complete)|superseded)(?:-|$)"
    r"|^(?:changes|history|news|releases|migration|migrating|upgrade|upgrading|deprecated|deprecations|todos?|backlog"
    r"|findings|v?\d+-\d+-\d+|v\d+-\d+|(?:changes|release|history|news)-(?:in-)?v?\d[-\dx]*)$"
    r"|^(?:plan|announcing)-|^(?:spec|rfc)-\d|^(?:task|issue|pr|phase|sprint|story)-\d"
    r"|-(?:plan|todos?|report|audit|findings|investigation|evolution|template|announcement|redesign|benchmark)$"
    r"|^(?!step|tip)[a-z]{1,3}[ei]p-\d+(?:-|$)"  # An enhancement proposal, such as PEP 8.
)
# In lower case, these are as often a manual's page on a feature.
_CAPITAL_RECORD_NAME = re.compile(r"(?:^|/)(?:PLAN|PROGRESS|RESULTS|REPORT|TASKS|SPEC)(?:[-_][^/]*)?\.\w+$")

_OPENING_PASSAGES, _OPENING_CHARACTERS = 8, 600
_FIELD = r"(?:^|\|)[^\w\n]{{0,8}}(?:{})(?:[*_ ]{{0,4}}[:|]|[*_]{{0,2}}\n)[\W_]{{0,16}}"
_STATUS = re.compile(_FIELD.format("status|state") + r"(.*)", re.I | re.M)
_DATED = re.compile(_FIELD.format(r"(?:\w+ )?date|created|generated|written") + r".{0,20}\b20\d\d\b", re.I | re.M)
_IN_FORCE = re.compile(r"accepted|adopted|active|current|living|stable", re.I)
_NOT_IN_FORCE = re.compile(
    r"^(?:deprecated|rejected|propos|draft|obsolete|archived|historical|abandoned|withdrawn|cancel|declined|replaced)"
    r"|(?<!partly )(?<!partially )superseded",
    re.I,
)
_WORK_STATUS = re.compile(
    r"done|complete|implemented|shipped|merged|in.(?:progress|review)|to.?do|plann|ready|open|resolved|fixed|closed",
    re.I,
)
_BANNER = re.compile(
    r"\bthis (?:\w+ ){0,2}(?:document|doc|page|guide|file|plan|design|proposal|spec|note|record|decision|adr|rfc)"
    r" (?:is|was|has been) (?:now |an? )?(?:historical|archived|superseded|obsolete|outdated|out of date|deprecated"
    r"|no longer|proposal|snapshot|point-in-time)|\b(?:for|as an?) historical (?:reference|record|context|purposes)"
    r"|^\W{0,8}(?:superseded|archived|obsolete|historical)(?: by| document| note|[*_]*[:.])|^superseded.by: *[\w\[]",
    re.I | re.M,
)
_REPORT_TITLE = re.compile(r"\b(?:review|audit|analysis|investigation|report|plan|spike|rfc|incident):", re.I)
DECISION_TITLE = re.compile(r"\W*(?:adr\b|adr\d|decision\b|\d+\. )", re.I)


def is_instructions(path: str) -> bool:
    """Tell whether coding agents load a file as their instructions."""
    return bool(_INSTRUCTIONS.search(path))


def is_record(path: str) -> bool:
    """Tell by its path whether a document records the past or a plan, or is not about this project."""
    *folders, name = map(_slug, path.rpartition(".")[0].split("/"))
    if any(map(_FOREIGN_FOLDER.fullmatch, folders)):
        return True
    if is_instructions(path):
        return False
    if any(map(_RECORD_FOLDER.fullmatch, folders)) or _is_versioned(folders):
        return True
    if any(map(_DECISIONS.fullmatch, folders)):
        return False  # Its status tells, whatever its subject and its date.
    return (
        any(map(_LIKELY_RECORD_FOLDER.fullmatch, folders[:-1] if name == "readme" else folders))
        or any(map(_DATE.search, (*folders, name)))
        or bool(_RECORD_NAME.search(name) or _CAPITAL_RECORD_NAME.search(path))
    )


def reads_as_record(document: Document) -> bool:
    """Tell by its title, status, date or a banner whether a document records the past or a plan."""
    passages = [passage for passage in document.passages[:_OPENING_PASSAGES] if not passage.is_example]
    opening = "\n".join(passage.text[:_OPENING_CHARACTERS] for passage in passages)
    both = f"{document.front_matter}\n{opening}"
    status = found[1] if (found := _STATUS.search(both)) else ""
    if _NOT_IN_FORCE.search(status) or _BANNER.search(both):
        return True
    title = _title(document)
    if _IN_FORCE.match(status) or DECISION_TITLE.match(title):
        return False
    if _REPORT_TITLE.search(title) or _RECORD_NAME.search(_slug(title)):
        return True
    # A date in the front matter proves nothing, since site generators put one on every page.
    return bool(_WORK_STATUS.match(status) or _DATED.search(opening))


def _title(document: Document) -> str:
    if found := re.search(r"^title *[:=](.*)", document.front_matter, re.M):
        return found[1]
    return next((passage.headings[0] for passage in document.passages[:_OPENING_PASSAGES] if passage.headings), "")


def _is_versioned(folders: list[str]) -> bool:
    """Tell whether a manual has a folder for the version. Code has such folders for its current interfaces."""
    return any(
        _VERSION.fullmatch(folder) and ("doc" in folder or any(map(_MANUAL.fullmatch, folders[:depth])))
        for depth, folder in enumerate(folders)
    )


def _slug(name: str) -> str:
    """Spell a name in lower case with hyphens, without a number that only puts it in order."""
    words = re.sub(r"[\W_]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name[:200])).strip("-").lower()
    return re.sub(r"^\d{1,3}-(?=[a-z]{2})", "", words)
