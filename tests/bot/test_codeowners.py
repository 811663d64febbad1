"""Where the forges read one line of CODEOWNERS in different ways."""

import pytest
from anchorline.memory.repositories.watches import Forge
from anchorline.service.staleness.codeowners import CodeOwners


@pytest.mark.parametrize(
    ("forge", "text", "path", "owners"),
    [
        ("github", "* @all\n!a.py", "a.py", "@all"),
        ("github", "* @all\n[Docs] @writers\n*.md @md", "a.md", "@md"),
        ("github", "* @all\n*.py @py and others", "a.py", "@all"),
        ("github", "* @all\n\\#a @hash", "#a", "@all"),
        ("github", "docs @writers", "docs/deep/a.md", "@writers"),
        ("github", "/docs/** @writers", "docs/deep/a.md", "@writers"),
        ("github", "/a**.py @py", "a/b.py", ""),
        ("gitlab", "*.py @py # ask @lead, or (dev@example.com).", "a.py", "@py @lead dev@example.com"),
        ("gitlab", "# *.py @py", "a.py", ""),
        ("gitlab", "\\#a @hash", "#a", "@hash"),
        ("gitlab", "docs @writers", "docs/a.md", ""),
        ("gitlab", "docs/ @writers", "src/docs/deep/a.md", "@writers"),
        ("gitlab", "/docs/** @writers", "docs/deep/a.md", ""),
        ("gitlab", "/v[0-9]/*.[!c] @api", "v2/a.h", "@api"),
        ("gitlab", "/v[0-9]/*.[!c] @api", "v2/a.c", ""),
        ("gitlab", "* @all\n!a.py\na.py @again", "a.py", ""),
        ("gitea", "/docs/.* writers @team/docs#@not", "docs/a.md", "@writers @team/docs"),
        ("gitea", "docs|src/.* @both", "docs/a.md", "@both"),
        ("plain", "*.py @py # not @this", "a.py", "@py"),
        ("plain", "* @all\n[Docs] @writers\n*.md", "a.md", "@all @writers"),
    ],
)
def test_each_forge_has_its_own_rules(forge, text, path, owners):
    assert CodeOwners(text, Forge(forge)).of(path) == owners.split()
