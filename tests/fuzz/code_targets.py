"""What a repository or its build hands us: source, settings, CODEOWNERS, SCIP indexes and compile databases."""

import io
import shutil
import tarfile
from pathlib import Path

from anchorline.core.code import SkipReason
from anchorline.indexer.git.objects import TreeEntry
from anchorline.indexer.precise.clang import bundle
from anchorline.indexer.precise.clang.build import ConfiguredBuild
from anchorline.indexer.precise.clang.database import DATABASE_NAME, read_database, with_response_files
from anchorline.indexer.precise.clang.flags import parsing_flags
from anchorline.indexer.precise.scip import wire
from anchorline.indexer.precise.scip.imports import apply_imports, import_index
from anchorline.indexer.selection import Selection
from anchorline.indexer.text import clean_text
from anchorline.memory.repositories.watches import Forge
from anchorline.service.staleness.codeowners import CodeOwners
from fuzz import samples
from fuzz.mutations import as_json, as_saved, damaged, mutated, odd_text, retyped, sometimes_damaged
from fuzz.note_targets import zipped
from language_fixtures import FIXTURES, Project, split_files
from precise_fixtures import PreciseProject

_PROJECTS_IN_COMMIT = 6
_SCIP_SAMPLE = Path(__file__).parents[1] / "precise" / "typescript_sample"
_PATHS = ("till.py", "docs/a b.md", "src/é/till.c", "a" * 200)


def sources(run):
    """A case is one commit of several languages' fixtures, each edited, and it is extracted and linked."""
    dice, project = run.dice, Project(run.folder)
    fixtures = [split_files(path.read_text(encoding="utf-8")) for path in FIXTURES]

    def case():
        files = {}
        for number in range(_PROJECTS_IN_COMMIT):
            fixture = fixtures[(run.number * _PROJECTS_IN_COMMIT + number) % len(fixtures)]
            for path, text in fixture.items():
                edited = retyped(dice, text, dice.choice(list(fixture.values()))) if dice.random() < 0.7 else text
                files[path] = damaged(dice, as_saved(edited)) if dice.random() < 0.03 else as_saved(edited)
        commit = project.commit(files)
        run.trying(f"git -C {run.folder} show {commit}:PATH")
        graphs = project.index(commit).files
        symbols = [symbol.id for graph in graphs.values() for symbol in graph.symbols]
        assert graphs.keys() == files.keys()
        assert not [path for path, graph in graphs.items() if graph.skipped is SkipReason.CRASHED]
        assert len(symbols) == len(set(symbols)), "Two symbols have one id."

    yield case


def _edited_text(run, text):
    return clean_text(run.trying(sometimes_damaged(run.dice, as_saved(retyped(run.dice, text)))))


def repository_settings(run):
    def case():
        patterns = run.trying([retyped(run.dice, "!/docs/**/[a-c]*.m?\\ ")])
        text = _edited_text(run, samples.SETTINGS) if run.number % 2 else f"exclude = {as_json(patterns).decode()}"
        selection = Selection.read(text, (), ())
        for path in _PATHS:
            selection.refusal(path, TreeEntry("100644", "0" * 40))
            selection.role(path, False)

    yield case


def codeowners(run):
    def case():
        owners = CodeOwners(_edited_text(run, samples.CODEOWNERS), run.dice.choice(list(Forge)))
        assert all("@" in owner for path in _PATHS for owner in owners.of(path))

    yield case


def scip(run):
    dice, project = run.dice, PreciseProject(run.folder)
    graph = project.fast({file.name: file.read_bytes() for file in _SCIP_SAMPLE.glob("*.ts")})
    job, good, classes = project.job(graph), (_SCIP_SAMPLE / "index.scip").read_bytes(), wire._classes()

    def with_odd_fields():
        index = classes["Index"].FromString(good)
        document = classes["Document"].FromString(index.documents[number := dice.randrange(len(index.documents))])
        document.position_encoding = dice.randrange(5)
        for occurrence in dice.choices(document.occurrences, k=2):
            if dice.random() < 0.5:
                occurrence.symbol = odd_text(dice, occurrence.symbol).encode(errors="replace").decode()
            else:
                occurrence.range[:] = dice.choices((-1, 0, 1, 3, 20, 2**31 - 1), k=dice.randint(2, 5))
            occurrence.symbol_roles = dice.randrange(2)
        index.documents[number] = document.SerializeToString()
        return index.SerializeToString()

    def case():
        content = run.trying(damaged(dice, good) if dice.random() < 0.4 else with_odd_fields())
        import_index(job, project.write("index.scip", content))
        apply_imports(job)

    yield case


def compile_databases(run):
    """Only the readers that open no file get these, since the paths in them are made up."""
    dice, file = run.dice, run.folder / DATABASE_NAME

    def case():
        entries = [
            one | {"command": retyped(dice, one["command"])} if "command" in one else one for one in samples.BUILD
        ]
        file.write_bytes(run.trying(sometimes_damaged(dice, as_json(mutated(dice, entries)))))
        for command in read_database(file):
            response = as_saved(retyped(dice, '-DA="b c" @more.rsp -I inc'))
            flags = parsing_flags(with_response_files(command, lambda path, response=response: response))
            assert "\0" not in "".join([*flags.dialect, *(path for _, path in flags.paths)]), "No flag can hold NUL."

    yield case


def bundles(run):
    """The archives are damaged, and the database in them is not, so its paths stay inside this folder."""
    dice, folder, write = run.dice, run.folder / "unpacked", bundle._write
    entry = {"directory": f"{folder}/build", "file": "../a.c", "command": "cc -Igenerated -c ../a.c"}
    database = as_json([entry])

    def write_inside(file, content):
        assert file.is_relative_to(folder) and ".." not in file.parts
        write(file, content)

    def tarred(files):
        with tarfile.open(
            fileobj=(packed := io.BytesIO()), mode=dice.choice(("w", "w:gz", "w:bz2", "w:xz"))
        ) as archive:
            for name, content in files.items():
                (member := tarfile.TarInfo(name)).size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return packed.getvalue()

    def case():
        shutil.rmtree(folder, ignore_errors=True)
        name = odd_text(dice, "é.h")[:5_000].encode(errors="replace").decode() if dice.random() < 0.3 else "é.h"
        files = {f"build/{DATABASE_NAME}": database, f"build/generated/{name}": b"int a;\n"}
        content = zipped(dice, files) if dice.random() < 0.5 else tarred(files)
        found = bundle.unpack(run.trying(damaged(dice, content) if dice.random() < 0.8 else content), folder)
        if found.read_bytes() == database:
            ConfiguredBuild(found, folder, {"a.c"}, uploaded=True).generated_files({"a.c"})

    run.patch.setattr(bundle, "_write", write_inside)
    yield case
