"""Which documents are records of the past or of a plan, and which are instructions to coding agents."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Container, Sequence
from posixpath import basename, dirname

from .model import Document

_AGENT_FOLDER = r"(?:^|/)\.(?:[\w-]+/(?:rules|skills|commands?|agents?|prompts|instructions|steering)|clinerules)/"
_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:AGENTS?|CLAUDE|CRUSH|GEMINI|QWEN|WARP)(?:\.\w+)?\.md|SKILL\.md|copilot-instructions\.md"
    rf"|\.junie/guidelines\.md|\.(?:cursor|windsurf|cline)rules)$|\.(?:mdc|instructions\.md)$|{_AGENT_FOLDER}"
)

# The patterns below read names as `_slug` spells them.
_DATE = re.compile(
    r"(?<!\d)(?:20\d\d-(?:0[1-9]|1[0-2]|q[1-4])|q[1-4]-20\d\d|20\d\d[01]\d[0-3]\d|[0-3]\d-[0-3]\d-20\d\d)(?!\d)"
)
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
    r"|v\d+-notes|work-items|initiatives|explorations|brainstorms?|thoughts|scratch(?:pads?)?|handoffs?|prps"
)
# Code has folders with the names in these two patterns too, so their README is checked.
_UPGRADE_FOLDER = re.compile(r"releases|migration|migrating|upgrade|upgrading|rfc|legacy")
_LIKELY_RECORD_FOLDER = re.compile(
    r"changes|history|plan|specs?|specifications?|tasks|todos?|issues|tickets|reports?|results|research|analysis|audits?|reviews"
    r"|designs|design-(?:notes|docs)"
)
_RECORD_NAME = re.compile(
    r"(?:^|-)(?:change-?logs?|release-?notes?|relnotes|what-?s-?new|breaking-changes|roadmap|post-?mortem|retrospective"
    r"|proposal|prd|(?:migration|upgrade|upgrading)-(?:guide|notes)|(?:implementation|migration|refactor(?:ing)?)-plan"
    r"|(?:migrat|upgrad)(?:e|ing|ion)-(?:from|to|v?\d+)|v\d+-(?:migration|upgrade)|to-\w+-migration|^migration-\w+-to|lessons-learned"
    r"|(?:version|release|revision)-history|implementation-(?:summary|status|complete)|superseded)(?:-|$)"
    r"|^(?:migration|migrating|upgrade|upgrading|deprecated|deprecations"
    r"|v?\d+-\d+-\d+|v\d+-\d+|(?:changes|release|history|news)-(?:in-)?v?\d[-\dx]*)$"
    r"|^announcing-|^(?:spec|rfc|task|issue|pr|phase|sprint|story)-\d"
    r"|^(?!step|tip)[a-z]{1,3}[ei]p-\d+(?:-|$)"  # An enhancement proposal, such as PEP 8.
)
_LIKELY_RECORD_NAME = re.compile(
    r"^(?:changes|history|news|updates|releases|todos?|backlog|findings)$|^plan-"
    r"|-(?:plan|todos?|report|audit|findings|investigation|evolution|template|announcement|redesign|benchmark)$"
)
# In such a part of a manual, a page on tasks, plans or history is about a feature.
_FEATURE_FOLDER = re.compile(r"(?:.*-)?(?:api|reference|guides?)|features|concepts|commands|how-?tos?|tutorials|usage")
# In lower case, these are as often a manual's page on a feature.
_CAPITAL_RECORD_NAME = re.compile(r"(?:^|/)(?:PLAN|PROGRESS|RESULTS|REPORT|TASKS|SPEC)(?:[-_][^/]*)?\.\w+$")

# What a team or an agent writes for each piece of work, in a folder of its own.
_WORK_PAPER = re.compile(r"(?:plan|spec|tasks|proposal|prd|requirements|research|evidence)\.\w+", re.I)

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
    r"|^\W{0,8}(?:superseded|archived|obsolete|historical)(?: by| document| note|[*_]*[:.])|^superseded.by: *[\w\[]"
    r"|\bthis (?:document|note) (?:captures|records|tracks|proposes) (?:\w+ )?(?:design decision|plan|chang|work)"
    r"|^\W{0,8}(?:deprecated|outdated|legacy)\W{1,6}(?:this|these) (?:doc|page|guide)",
    re.I | re.M,
)
_REPORT_TITLE = re.compile(
    r"\b(?:review|audit|analysis|investigation|report|plan|spike|rfc|incident)(?::|\b.*\b20\d\d\b)", re.I
)
# The sections of a document that argues for work which is still to be done.
_PLAN_SECTION = re.compile(
    r"(?:non-goals|out-of-scope|goals|open-questions|milestones|timeline|roll-?out(?:-plan)?|risks(?:-.*)?|deliverables"
    r"|(?:acceptance|success)-(?:criteria|metrics)|proposed-\w+|problem(?:-statement)?|user-stories|action-items"
    r"|implementation-(?:plan|phases)|root-cause(?:-analysis)?|files-(?:changed|modified|created)|executive-summary)"
)
_ORDER_TO_CHANGE = re.compile(
    r"(?:^[\W\d]{0,12}|[.:;—] )(?:replace|remove|drop|rename|move|extract|delete|swap|refactor|split|merge|migrate"
    r"|inline|lift|collapse|rewrite) (?:[\w-]+ ){0,3}`",
    re.I | re.M,
)
_PLAN_SECTIONS, _PLAN_ORDERS = 3, 5
DECISION_TITLE = re.compile(r"\W*(?:adr\b|adr\d|decision\b|\d+\. )", re.I)


def is_instructions(path: str) -> bool:
    """Tell whether coding agents load a file as their instructions."""
    return bool(_INSTRUCTIONS.search(path))


def is_record(path: str, current: Container[str] = ()) -> bool:
    """Tell by its path whether a document records the past or a plan, or is not about this project.

    `current` has the folders of `current_versions`.
    """
    *folders, name = map(_slug, path.rpartition(".")[0].split("/"))
    if any(map(_FOREIGN_FOLDER.fullmatch, folders)):
        return True
    if is_instructions(path):
        return False
    if any(map(_RECORD_FOLDER.fullmatch, folders)):
        return True
    if (version := version_folder(path)) and version not in current:
        return True
    if any(map(_DECISIONS.fullmatch, folders)):
        return False  # Its status tells, whatever its subject and its date.
    telling = folders[:-1] if name == "readme" else folders
    before_features = telling[: _features_start(folders)]
    return (
        any(map(_UPGRADE_FOLDER.fullmatch, telling))
        or any(map(_LIKELY_RECORD_FOLDER.fullmatch, before_features))
        or any(map(_DATE.search, (*folders, name)))
        or _names_record(name, path)
        or bool(_CAPITAL_RECORD_NAME.search(path))
    )


def reads_as_record(path: str, document: Document) -> bool:
    """Tell by its title, status, date, banner or content whether a document records the past or a plan."""
    # The title of a project's front page is its name, which may well be `pip-audit` or `changelog-cli`.
    if is_instructions(path) or path.lower().startswith(("readme.", "contributing.")):
        return False
    passages = [passage for passage in document.passages[:_OPENING_PASSAGES] if not passage.is_example]
    opening = "\n".join(passage.text[:_OPENING_CHARACTERS] for passage in passages)
    both = f"{document.front_matter}\n{opening}"
    status = found[1] if (found := _STATUS.search(both)) else ""
    if _NOT_IN_FORCE.search(status) or _BANNER.search(both):
        return True
    title = _title(document)[:_OPENING_CHARACTERS]
    if _IN_FORCE.match(status) or DECISION_TITLE.match(title):
        return False
    if _REPORT_TITLE.search(title) or _names_record(_slug(title), path):
        return True
    # A date in the front matter proves nothing, since site generators put one on every page.
    return bool(_WORK_STATUS.match(status) or _DATED.search(opening)) or _reads_as_plan(document)


def _reads_as_plan(document: Document) -> bool:
    """Tell whether a document has a plan's sections, or keeps ordering changes to code."""
    headings = {heading for passage in document.passages for heading in passage.headings}
    if len(set(filter(_PLAN_SECTION.fullmatch, map(_slug, headings)))) >= _PLAN_SECTIONS:
        return True
    prose = (" ".join(passage.text.split()) for passage in document.passages if not passage.is_example)
    return sum(1 for text in prose if "`" in text and _ORDER_TO_CHANGE.search(text)) >= _PLAN_ORDERS


def version_folder(path: str) -> str:
    """Return the folder for one version of a manual that holds a path, if any. Code has such folders too."""
    folders = path.split("/")[:-1]
    names = [_slug(folder) for folder in folders]
    for depth, name in enumerate(names):
        if _VERSION.fullmatch(name) and ("doc" in name or any(map(_MANUAL.fullmatch, names[:depth]))):
            return "/".join(folders[: depth + 1])
    return ""


def current_versions(documents: Sequence[str]) -> set[str]:
    """Return the folder of each manual's newest version, unless the manual proper stands beside the versions."""
    folders = {path: version_folder(path) for path in documents}
    sizes = Counter(filter(None, folders.values()))
    in_order = sorted(sizes, key=lambda folder: [int(number) for number in re.findall(r"\d{1,9}", folder)])
    newest = {dirname(folder): folder for folder in in_order}
    unversioned = (path.split("/") for path, folder in folders.items() if newest and not folder)
    beside = Counter("/".join(names[:depth]) for names in unversioned for depth in range(len(names)))
    return {folder for parent, folder in newest.items() if sizes[folder] > 2 * beside[parent]}


def work_folders(documents: Sequence[str]) -> tuple[str, ...]:
    """Return the folders that each hold the plan or the spec of one piece of work, and stand beside another such."""
    folders = {dirname(path) for path in documents if _WORK_PAPER.fullmatch(basename(path)) and "/" in path}
    parents = Counter(map(dirname, folders))
    return tuple(f"{folder}/" for folder in sorted(folders) if "/" in folder and parents[dirname(folder)] > 1)


def _names_record(name: str, path: str) -> bool:
    """Tell whether the name or the title of the document at `path` is that of a record."""
    is_on_feature = _features_start([_slug(folder) for folder in path.split("/")[:-1]]) is not None
    return bool(_RECORD_NAME.search(name) or (_LIKELY_RECORD_NAME.search(name) and not is_on_feature))


def _features_start(folders: list[str]) -> int | None:
    """Return the depth of a manual's part on features. Outside a manual, `api/` is a package with its own records."""
    in_manual = (depth for depth in range(len(folders)) if any(map(_MANUAL.fullmatch, folders[:depth])))
    return next((depth for depth in in_manual if _FEATURE_FOLDER.fullmatch(folders[depth])), None)


def _title(document: Document) -> str:
    if found := re.search(r"^title *[:=](.*)", document.front_matter, re.M):
        return found[1]
    return next((passage.headings[0] for passage in document.passages[:_OPENING_PASSAGES] if passage.headings), "")


def _slug(name: str) -> str:
    """Spell a name in lower case with hyphens, without a number that only puts it in order."""
    words = re.sub(r"[\W_]+", "-", re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name[:200])).strip("-").lower()
    return re.sub(r"^\d{1,3}-(?=[a-z]{2})", "", words)
