from dataclasses import replace

import pytest
from anchorline.core.code import FileRole, SkipReason
from anchorline.indexer.languages import language_of
from language_fixtures import Project

CODE = "def f(): ...\n"


def test_patterns_come_from_the_repository_and_the_server(tmp_path):
    project = Project(tmp_path)
    project.source = replace(project.source, exclude=("secret/",))
    settings = '\ufeffexclude = ["old/", "!secret/"]\r\nvendored = ["extern/"]\r\n'
    paths = ["src/build/plan.py", "old/a.py", "secret/a.py", "extern/a.py", "api_pb2.py", "tests/test_a.py"]
    files = project.index(project.commit({".anchorline.toml": settings} | dict.fromkeys(paths, CODE))).files
    assert [files[path].skipped or files[path].role for path in paths] == [
        FileRole.SOURCE,
        SkipReason.EXCLUDED,
        SkipReason.EXCLUDED,
        FileRole.VENDORED,
        FileRole.GENERATED,
        FileRole.TEST,
    ]
    assert files["extern/a.py"].symbols[1].name == "f"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("exclude = [", "not valid TOML"),
        ('exclud = ["a"]', "no setting called"),
        ('exclude = "a"', "must be a list"),
        ('[languages]\ncobol = ["*.cob"]', "takes lines such as"),
    ],
)
def test_faulty_settings_are_named_and_fail_nothing(tmp_path, settings, cause):
    project = Project(tmp_path)
    files = project.index(project.commit({".anchorline.toml": settings, "a.py": CODE})).files
    assert cause in files[".anchorline.toml"].problem
    assert files["a.py"].skipped is None


def test_patterns_choose_the_language_of_other_suffixes(tmp_path):
    project = Project(tmp_path)
    job = "from lib import f\n\ndef job():\n    f()\n"
    files = {"lib.py": CODE, "a.tac": job, "bin/run": job, "bin/a.sh": "g() { :; }\n"}
    first = project.index(project.commit(files))
    assert first.files["a.tac"].language == ""
    files[".anchorline.toml"] = '[languages]\npython = ["*.tac", "bin/"]\n'
    second = project.index(project.commit(files), first)
    assert [second.files[path].language for path in ("a.tac", "bin/run", "bin/a.sh")] == ["python", "python", "bash"]
    third = project.index(project.commit(files | {"a.tac": job.replace("job", "task")}), second)
    assert "calls" in [edge.kind for edge in third.files["a.tac"].edges if edge.origin.endswith("task")]


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("#!/usr/bin/python3.11 -u", "python"),
        ("#! /usr/bin/env -S PYTHONUTF8=1 python3 -I", "python"),
        ("#!/usr/bin/env -S uv run --script", "python"),
        ("#!/usr/bin/env -S npx -y tsx", "typescript"),
        ("#!/usr/bin/env -S deno run --allow-read", "typescript"),
        ("#!/usr/bin/env ts-node-esm", "typescript"),
        ("#!/usr/bin/env -Sbundle exec ruby", "ruby"),
        ("#!/usr/bin/php-cgi", "php"),
        ("#!/bin/busybox sh", "bash"),
        ("#!/usr/bin/make -f", None),
        ("#!", None),
    ],
)
def test_a_script_names_its_language(line, language):
    found = language_of("bin/run", f"{line}\npython\n".encode())
    assert (found and found.name) == language
