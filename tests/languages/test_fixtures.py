import random

import pytest
from anchorline.indexer.extraction.files import read_file
from anchorline.indexer.languages import all_languages
from language_fixtures import (
    ALWAYS_CHECKED,
    FIXTURES,
    Project,
    expected_facts,
    fixture_name,
    found_facts,
    split_files,
)

each_fixture = pytest.mark.parametrize("fixture", FIXTURES, ids=fixture_name)


@each_fixture
def test_edges_are_exactly_those_written(fixture, tmp_path):
    files = split_files(fixture.read_text(encoding="utf-8"))
    project = Project(tmp_path)
    found, expected = found_facts(project.index(project.commit(files)).files), expected_facts(files)
    checked = expected.keys() | {place for place in found if place[2] in ALWAYS_CHECKED}
    differences = [
        f"{path}:{line} @{kind}: expected {sorted(expected.get(place, ()))}, found {sorted(found[place])}"
        for place in sorted(checked)
        for path, line, kind in [place]
        if found[place] != expected.get(place, set())
    ]
    assert expected
    assert not differences, "\n".join(differences)


@each_fixture
def test_an_updated_index_equals_one_built_from_nothing(fixture, tmp_path, caplog):
    chance = random.Random(fixture.name)
    history = [split_files(fixture.read_text(encoding="utf-8"))]
    project = Project(tmp_path)
    graph = project.index(project.commit(history[0]))
    for _ in range(6):
        history.append(_next_version(history, chance))
        commit = project.commit(history[-1])
        graph = project.index(commit, graph)
        assert graph.files == project.index(commit).files
    assert not caplog.records


def test_csharp_gives_the_same_with_its_tables_for_many_types_and_parts(tmp_path, monkeypatch):
    for constant in ("names.FEW_TYPES", "types.FEW_TYPES", "types._FEW_PARTS"):
        monkeypatch.setattr(f"anchorline.indexer.languages.csharp.{constant}", 1 if "PARTS" in constant else 0)
    for fixture in (path for path in FIXTURES if "csharp" in path.parts):
        (folder := tmp_path / fixture.stem).mkdir()
        test_edges_are_exactly_those_written(fixture, folder)


def test_rust_gives_the_same_with_its_table_for_long_chains_of_globs(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("anchorline.indexer.languages.rust.modules._NEAR_STEPS", -1)
    for fixture in (path for path in FIXTURES if "rust" in path.parts and path.stem in ("cycles", "modules")):
        (folder := tmp_path / fixture.stem).mkdir()
        test_edges_are_exactly_those_written(fixture, folder)
        test_an_updated_index_equals_one_built_from_nothing(fixture, folder, caplog)


@pytest.mark.parametrize("fixture", [path for path in FIXTURES if "rust" in path.parts], ids=fixture_name)
def test_rust_gives_the_same_with_its_indexes_for_many_blocks_and_globs(fixture, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("anchorline.indexer.languages.rust.modules._HUB_GLOBS", 0)
    monkeypatch.setattr("anchorline.indexer.languages.rust.resolve._FEW_BLOCKS", 0)
    test_edges_are_exactly_those_written(fixture, tmp_path)
    test_an_updated_index_equals_one_built_from_nothing(fixture, tmp_path, caplog)


@each_fixture
def test_half_written_code_is_read_without_failing(fixture):
    chance = random.Random(fixture.name)
    for path, text in split_files(fixture.read_text(encoding="utf-8")).items():
        for _ in range(8):
            start = chance.randrange(len(text) + 1)
            damaged = text[:start] + text[start + chance.choice([1, 3, 20, len(text)]) :]
            assert read_file(path, damaged.encode()).facts.skipped is None


def test_every_language_has_fixtures():
    covered = {
        read_file(path, text.encode()).facts.language
        for fixture in FIXTURES
        for path, text in split_files(fixture.read_text(encoding="utf-8")).items()
    }
    assert covered >= all_languages().keys()


def _next_version(history, chance):
    files = dict(history[-1])
    if not files or chance.random() < 0.25:
        return chance.choice(history[:2])
    path = chance.choice(sorted(files))
    lines = files[path].split("\n")
    at, other = chance.randrange(len(lines)), chance.randrange(len(lines))
    match chance.choice(["delete", "move", "cut", "cut", "swap", "copy", "shift"]):
        case "delete":
            del files[path]
            return files
        case "move":
            files[f"moved/{path}"] = files.pop(path)
            return files
        case "cut":
            del lines[at : at + chance.randint(1, 3)]
        case "swap":
            lines[at], lines[other] = lines[other], lines[at]
        case "copy":
            lines.insert(other, lines[at])
        case "shift":
            lines.insert(at, "")
    return files | {path: "\n".join(lines)}
