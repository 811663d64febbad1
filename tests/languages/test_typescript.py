import pytest
from anchorline.core.code import EdgeKind, FileRole
from anchorline.indexer.extraction.files import read_file
from anchorline.indexer.languages.typescript.modules import mapped, read_object
from language_fixtures import Project

CALLER = 'import { log } from "@/log";\nlog();\n'
PATHS = '{"compilerOptions": {"paths": {"@/*": ["./%s/*"]}}}'


def called_from(graph, path):
    return [edge.target.partition("\x1f")[0] for edge in graph.files[path].edges if edge.kind is EdgeKind.CALLS]


def test_a_minified_file_keeps_only_its_top_level(tmp_path):
    minified = "function outer(){" + "".join(f"function f{n}(a){{return a.b(f{n})}}" for n in range(2_000)) + "}"
    project = Project(tmp_path)
    graph = project.index(project.commit({"bundle.js": minified})).files["bundle.js"]
    assert [symbol.name for symbol in graph.symbols] == ["bundle.js", "outer"]
    assert graph.role is FileRole.GENERATED


def test_one_long_string_does_not_make_a_file_minified():
    source = f'const IMAGE = "{"A" * 50_000}";\nexport function outer() {{ if (IMAGE) {{ const inner = () => 1; }} }}\n'
    facts = read_file("image.ts", source.encode()).facts
    assert [definition.name for definition in facts.definitions] == ["IMAGE", "outer", "inner"]
    assert not facts.generated


def test_editing_the_paths_of_a_tsconfig_moves_the_edges(tmp_path):
    files = {"main.ts": CALLER, "a/log.ts": "export function log() {}", "b/log.ts": "export function log() {}"}
    project = Project(tmp_path)
    graph = project.index(project.commit(files | {"tsconfig.json": "\ufeff" + PATHS % "a" + "\r\n"}))
    assert called_from(graph, "main.ts") == ["a/log.ts"]
    graph = project.index(project.commit(files | {"tsconfig.json": PATHS % "b"}), graph)
    assert called_from(graph, "main.ts") == ["b/log.ts"]


@pytest.mark.parametrize(
    "manifest",
    [
        "",
        "[]",
        "{",
        "[" * 5_000,
        '{"extends": "./tsconfig.json"}',
        '{"extends": 1, "references": 2, "compilerOptions": {"paths": [], "baseUrl": {}}}',
        '{"name": [], "workspaces": "../..", "exports": 3, "imports": [], "dependencies": 4}',
    ],
    ids=range(7),
)
def test_a_broken_manifest_leaves_relative_imports_working(manifest, tmp_path, caplog):
    main = CALLER + 'import { near } from "./near";\nnear();\n'
    files = {"main.ts": main, "near.ts": "export function near() {}", "tsconfig.json": manifest}
    project = Project(tmp_path)
    assert called_from(project.index(project.commit(files | {"package.json": manifest})), "main.ts") == ["near.ts"]
    assert not caplog.records


def test_comment_marks_inside_strings_are_text():
    assert read_object('{"a": "x/*,]", /* b */ "c": ["//",], // d\n}') == {"a": "x/*,]", "c": ["//"]}


def test_the_longest_pattern_wins():
    assert mapped({"*": ["all/*"], "ui/*": ["parts/*.tsx"]}, "ui/menu") == ["parts/menu.tsx"]


def test_a_definition_spans_its_decorators_and_its_export():
    source = b"@Injectable()\nexport class Till {\n  @Get()\n  @Log\n  open() {}\n}\nexport const close = () => {};\n"
    definitions = read_file("till.ts", source).facts.definitions
    assert [(found.name, found.start_line, found.line) for found in definitions] == [
        ("Till", 1, 2),
        ("open", 3, 5),
        ("close", 7, 7),
    ]
    assert definitions[2].signature == "export const close = () =>"
