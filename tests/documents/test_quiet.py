import random

import pytest
from anchorline.anchors.documents.excuses import is_excused
from anchorline.anchors.documents.reading import read_document
from anchorline.anchors.documents.records import (
    current_versions,
    is_instructions,
    is_record,
    reads_as_record,
    work_folders,
)
from anchorline.indexer.selection import Selection

RECORDS = """
CHANGELOG.md HISTORY.rst NEWS.md pkg/CHANGES.rst docs/ReleaseNotes.md docs/whats-new.md docs/releases/0_10_0.md
.changeset/brave-cats.md changelog.d/12.bugfix.rst MIGRATION.md docs/5.migration/0.index.md docs/upgrade-to-v2.md
UPGRADING.md docs/blog/hello.mdx _posts/hello.md docs/audit-2025-03-04.md notes/2024/cache.md docs/reports/load.md
.claude/plans/cache.md docs/exec-plans/cache.md docs/CACHE_PLAN.md PLAN.md ROADMAP.md specs/001-login/tasks.md
rfcs/0001-cache.md docs/archive/AGENTS.md website/versioned_docs/version-1.0/intro.md docs/v1/intro.md docs/2.x/api.md
docs/3.0-announcement.md docs/1_0_0_Final/api.md peps/pep-0008.rst design_notes/cache.md docs/retro-q3-2024.md
api/HISTORY.md docs/guides/upgrading.md docs/reference/changelog.md docs/plans/api/cache.md
tests/fixtures/app/README.md pkg/testdata/a.md templates/CLAUDE.md .github/ISSUE_TEMPLATE/bug.md
"""
CHECKED = """
README.md CONTRIBUTING.md RELEASING.md docs/ARCHITECTURE.md docs/team-vision.md docs/database-migrations.md
docs/results.md docs/templates.md docs/exchanges.md docs/planner.md src/tasks/README.md spec/README.md api/v1/README.md
docs/step-1.md docs/adr/0003-keep-a-changelog.md docs/decisions/20240101-use-redis.md docs/tasks.md
docs/api/history.md docs/features/reports/export.md docs/concepts/query-plan.md
"""
INSTRUCTIONS = """
AGENTS.md src/plans/CLAUDE.md CLAUDE.local.md .github/copilot-instructions.md .github/instructions/go.instructions.md
.cursor/rules/changelog.mdc .claude/skills/release-notes/SKILL.md .claude/commands/make-plan.md .clinerules/style.md
"""

# In each, `old_name` or `src/old.py` is asked about.
EXCUSED = [
    "`old_name` was removed in 2.0.",
    "We dropped `old_name` last year.",
    "`old_name` has been\nrenamed to `new_name`.",
    "`old_name` and `other` no longer exist.",
    "`old_name` is gone; use `new_name`.",
    "`old_name` is removed.",
    "`new_name` (formerly `old_name`) adds the rows.",
    "`new_name` replaces `old_name`.",
    "The old `old_name` helper added the rows.",
    "`old_name`, which was deleted, added the rows.",
    "`old_name` added the rows. It was removed in May.",
    "Note that `old_name` was removed.",
    "`old_name` used to add the rows.",
    "Version 2.0 removed `old_name`.",
    "Do not reintroduce `old_name`.",
    "There is no `old_name`.",
    "A `old_name` computed the total.",
    "The original design used `old_name`.",
    "Do not wait for the deleted status or `src/old.py`.",
    "Remove `old_name` from the settings.",
    "**Do NOT use:**\n\n- `old_name`",
    "These were removed:\n\n| Name | Job |\n|---|---|\n| `old_name` | Adding |",
    'Update each pointer (e.g., "See the total in `src/old.py`").',
    "Prefer `new_name` over `old_name`.",
    "**Version history**:\n\n- Second: `old_name`",
    "```\nmy-app/\n├── old.py\n└── new.py\n```",
    "In 1.x this was called `old_name`.",
    "This release drops `old_name`.",
    "Replace calls to `old_name` with `total`.",
    "`src/old.py` moved to `src/new.py`.",
    "Before v3, call `old_name`.",
    "- Removed `old_name`",
    "- `old_name` (removed)",
    "- [x] Write `old_name`",
    "**Removed:** the callback. See `old_name`.",
    "These were removed:\n\n- `other`\n- `old_name`",
    "- Removed:\n  - Helpers\n    - `old_name`",
    "# Guide\n\n## Removed outright\n\n### Helpers\n\n- `old_name`",
    "# Guide\n\n## Migrating from 1.x\n\nCall `old_name` no more.",
    "# Guide\n\n## 1.2.0 (May)\n\nAdds `old_name`.",
    "# ADR 3: One adder\n\n## Context\n\n`old_name` adds rows twice.",
    "| Old | New |\n|---|---|\n| `old_name` | `new_name` |",
    "| v1 | v2 |\n|---|---|\n| `old_name` | `new_name` |",
    "| Name | Replacement |\n|---|---|\n| `old_name` | `new_name` |",
    "| Name | State |\n|---|---|\n| `old_name` | Removed |",
    "Before:\n\n```python\nfrom shop import old_name\n```",
    "```python\n# Before\nfrom shop import old_name\n```",
    "`old_name` 已移除。",
    "Put the settings in `src/old.py` in your project.",
    "Create a file called `src/old.py`.",
    "In your app:\n\n- `src/old.py` holds the settings",
    "- `old_name` → `total`",
    "Until 2.4, rows went through `old_name`.",
    "If you still call `old_name`, switch to `total`.",
    "If you are upgrading from 1.x, look for `old_name`.",
    "Before the rewrite, `old_name` did this.",
    "The rules were in `src/old.py`.",
    "The wrappers have been removed. Do not write docs that promote `old_name`.",
    "Binder replaces the following parsers:\n\n- `old_name`",
    "File names must be short (e.g., `src/old.py`).",
    "Earlier revisions used a link to `src/old.py`.",
    "Find a commit that still contains `src/old.py`.",
    "Follow the naming convention, like `src/old.py`.",
]
REPORTED = [
    "The rows are locked. Do not call `old_name` twice.",
    "`old_name` deletes the old row.",
    "`old_name` removes a user.",
    "`old_name` is used to add the rows.",
    "`old_name` drops sessions that are no longer used.",
    "`old_name` restores rows which were deleted.",
    "`old_name` runs after a user has been removed.",
    "`old_name` returns previously computed totals.",
    "Expired rows are removed by `old_name`.",
    "Deleted rows are kept by `old_name`.",
    "`other` was removed. Call `old_name` to add the rows.",
    "`other` was removed; use `old_name` instead.",
    "Use `old_name` instead of adding the rows by hand.",
    "Never call `old_name` twice.",
    "Call `old_name` in your application.",
    "- `old_name`: deleted rows, by day",
    "# Guide\n\n## Legacy routes (still served)\n\nCall `old_name`.",
    "# Guide\n\n## Removing users\n\nCall `old_name`.",
    "# Guide\n\n## Migrations\n\nThey are in `src/old.py`.",
    "# Guide\n\n## Before you commit\n\nRun `old_name`.",
    "# Guide\n\n## Removed\n\nNothing.\n\n## Adding\n\nCall `old_name`.",
    "# ADR 3: One adder\n\n## Decision\n\n`old_name` adds the rows.",
    "| Old | New |\n|---|---|\n| `other` | `old_name` |",
    "| v1 | v2 |\n|---|---|\n| `other` | `old_name` |",
    "`src/old.py` preserves legacy fields.",
    "They are found by generated loaders in `src/old.py`.",
    "```\nexamples/\n├── old.py\n└── new.py\n```",
    "`old_name` was added in 2.0.",
    "`old_name` no longer rounds.",
    "`old_name` lists files no longer in use.",
    "Register your provider in `src/old.py`.",
    "`old_name` is deprecated, but still works.",
    "`old_name` keeps older versions of each row.",
    "Before `old_name` runs, lock the rows.",
    "Never use `old_name` without a lock.",
    "In your local repository, open `src/old.py`.",
    "| Name | Async |\n|---|---|\n| `old_name` | x |",
    "# Guide\n\n## Updating the changelog\n\nRun `make old`.",
    "To remove old rows:\n\n```sh\nmake old\n```",
    "```sh\n# Remove old rows\nmake old\n```",
]


def test_paths_tell_records_and_instructions():
    paths = (RECORDS + CHECKED + INSTRUCTIONS).split()
    assert [path for path in paths if is_record(path)] == RECORDS.split()
    assert [path for path in (CHECKED + INSTRUCTIONS).split() if is_instructions(path)] == INSTRUCTIONS.split()


def test_the_newest_version_is_checked_unless_the_manual_stands_beside_it():
    versions = [f"docs/{version}/{page}.md" for version in ("v9", "v10") for page in "abc"]
    current = current_versions([*versions, "docs/index.md"])
    assert [path for path in versions if not is_record(path, current)] == versions[3:]
    assert current_versions([*versions, "docs/a.md", "docs/guide/b.md"]) == set()


def test_folders_with_the_plan_of_one_piece_of_work_each():
    paths = [
        "work/a/plan.md",
        "work/a/notes.md",
        "work/b/spec.md",
        "docs/tasks/tasks.md",
        "docs/plan.md",
        "api/spec.md",
    ]
    assert work_folders(paths) == ("work/a/", "work/b/")


def test_a_front_page_is_no_record_whatever_its_title():
    page = read_document("a.md", "# pip-audit\n\nText.")
    assert [reads_as_record(path, page) for path in ("README.md", "notes/a.md")] == [False, True]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# 3. Use Redis\n\nDate: 2024-01-01\n\n## Status\n\nAccepted", False),
        ("# 3. Use Redis\n\nDate: 2024-01-01\n\n## Status\n\nSuperseded by [4](4.md)", True),
        ("# Use Redis\n\n- **Status:** Accepted, later superseded by ADR 4", True),
        ("---\nstatus: proposed\n---\n# Use Redis", True),
        ("# Cache\n\n| Field | Value |\n|---|---|\n| Status | Draft |", True),
        ("# Cache\n\n**Status**: ✅ Complete", True),
        ("# Load test\n\n**Date:** 4 March 2025", True),
        ("# Cache\n\n> This document is historical.", True),
        ("# Full review: the cache\n\nText.", True),
        ("# Cache: implementation plan\n\nText.", True),
        ("# Cache\n\n## Goals\n\nA.\n\n## Non-goals\n\nB.\n\n## 3. Open questions\n\nC.", True),
        ("# Cache\n\n## Goals\n\nA.\n\n## Non-goals\n\nB.\n\n## Design\n\nC.", False),
        ("# Cache\n\n" + "- **Store**: Replace the local `Row` with `Entry`.\n" * 5, True),
        ("# Cache\n\n" + "- `evict` will remove the oldest `Row`.\n" * 5, False),
        ("---\ntitle: Cache\ndate: 2024-01-01\n---\nText.", False),
        ("# Cache\n\nLast updated: 2025-01-01\n\nStatus codes are kept.", False),
    ],
)
def test_an_opening_tells_a_record(text, expected):
    assert reads_as_record("a.md", read_document("a.md", text)) is expected


def verdicts(text):
    passages = read_document("a.md", text).passages
    return [is_excused(passage, found) for passage in passages for found in passage.mentions if "old" in found.written]


def test_the_words_around_a_mention_excuse_it():
    assert [text for text in EXCUSED if verdicts(text) != [True]] == []
    assert [text for text in REPORTED if verdicts(text) != [False]] == []


def test_wrapping_changes_no_verdict():
    chance = random.Random(16)
    for text in (text for text in EXCUSED + REPORTED if "\n" not in text):
        first, *words = text.replace("- ", "-\0").split(" ")
        wrapped = first + "".join(chance.choice((" ", "\n  ")) + word for word in words)
        assert verdicts(wrapped.replace("\0", " ")) == verdicts(text), wrapped


def test_patterns_silence_documents_and_names_and_bring_records_back():
    selection = Selection.read('ignore_documents = ["notes/", "!specs/"]\nignore_names = ["Legacy*"]', (), ())
    assert [selection.ignores_document(path) for path in ("notes/a.md", "specs/a.md", "a.md")] == [True, False, None]
    assert [selection.ignores_name(name) for name in ("LegacyClient", "legacy_client")] == [True, False]
