"""What fixtures cannot show of TypeScript and of components: columns, large barrels, and edited configuration."""

import pytest
from anchorline.core import ids
from anchorline.core.code import Doubt
from anchorline.indexer.extraction.files import read_file
from language_fixtures import Project


def callees(graph, path):
    return {
        (ids.path_of(edge.target), ids.own_name(edge.target))
        for edge in graph.files[path].edges
        if edge.kind == "calls"
    }


def updates(tmp_path, *versions):
    """Yield each version's graph as an update of the one before, which must equal a new index."""
    project, graph = Project(tmp_path), None
    for files in versions:
        commit = project.commit(files)
        graph = project.index(commit, graph)
        assert graph.files == project.index(commit).files
        yield graph


def test_editing_an_alias_links_its_readers_again(tmp_path):
    code = {f"{folder}/gate.js": "export function open() {}" for folder in ("north", "south")}
    code["main.js"] = "import { open } from '@park/gate'; open()"
    code["vite.config.js"] = "import { alias } from './paths'; export default { resolve: { alias } }"
    configured = [code | {"paths.js": f"export const alias = {{ '@park': '/{to}' }}"} for to in ("north", "south")]
    found = [callees(graph, "main.js") for graph in updates(tmp_path, code, *configured)]
    assert found == [set(), {("north/gate.js", "open")}, {("south/gate.js", "open")}]


def test_a_wide_barrel_passes_on_every_kind_of_export(tmp_path):
    files = {f"m{number}.ts": f"export function f{number}() {{}}" for number in range(70)}
    files["index.ts"] = "".join(f"export * from './{path}';" for path in [*files, "near", "old", "late"])
    files["near.ts"] = "export * from './far'; export * from '@/aliased'; export function hidden() {}"
    files["far.ts"] = "export * from './index'; export function hidden() {} export function deep() {}"
    files["src/aliased.ts"] = "export function aliased() {}"
    files["old.js"] = "module.exports = { common() {} }"
    names = "f69", "hidden", "deep", "aliased", "common", "added"
    files["main.ts"] = "import * as all from './index';" + "".join(f"all.{name}();" for name in names)
    added = "export function added() {}"
    first, second, third = updates(tmp_path, files, files | {"late.ts": added}, files | {"late.ts": "", "m3.ts": added})
    expected = set(zip(("m69.ts", "near.ts", "far.ts", "src/aliased.ts", "old.js"), names, strict=False))
    assert callees(first, "main.ts") == expected
    assert callees(second, "main.ts") == expected | {("late.ts", "added")}
    assert callees(third, "main.ts") == expected | {("m3.ts", "added")}


def test_a_decorator_is_called_by_what_it_decorates(tmp_path):
    code = "function tag() {}\n@tag export class Till {\n @tag()\n @tag open() {}\n close() {} }"
    (graph,) = updates(tmp_path, {"a.ts": code})
    callers = {(edge.line, ids.own_name(edge.origin)) for edge in graph.files["a.ts"].edges if edge.kind == "calls"}
    assert callers == {(2, "Till"), (3, "open"), (4, "open")}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (
            "A.vue",
            '<script setup>use()</script><template>é\n<Row v-for="a in\n use()" @b="\nuse">{{use()}}</Row></template>',
        ),
        ("A.svelte", "<script>use()</script>é\n<Row on:b={use}>{#if\n use()}{use()}{/if}</Row>"),
        ("A.astro", "---\nuse()\n---\né{a.map(() => <Row\n b={use()}>{use()}</Row>\n || use())}"),
    ],
)
def test_a_site_in_a_component_has_its_true_line_and_column(path, text):
    lines = text.encode().split(b"\n")
    sites = [site for site in read_file(path, text.encode()).facts.sites if site.kind == "calls"]
    written = sorted(lines[site.line - 1][site.column :][:3] for site in sites)
    assert [name for name in written if name != b"map"] == [b"Row", *[b"use"] * 4]


def test_what_a_framework_or_a_library_calls_stays_in_doubt(tmp_path):
    files = {
        "src/main.js": "import.meta.glob('./steps/*.js'); import(`@/views/${name}.vue`);"
        "import X from 'virtual:ui/Hero';"
        "const own = { kept() {} }; own.added = function () {}; window.onload = function () {};",
        "src/steps/wash.js": "export function wash() {} function rinse() {}",
        "src/views/Cart.vue": "",
        "src/pages/About.astro": "",
        "src/Plain.vue": '<template><p title="Ask for help" onclick="ring()" :a="fromPlugin">knock</p></template>',
    }
    (graph,) = updates(tmp_path, files)

    def doubted(doubt):
        return {name for file in graph.files.values() for name in file.unexplained.get(doubt, ())}

    assert doubted(Doubt.ENTRY_POINT) == {"onload", "wash", "Cart", "About"}
    assert "Hero" in doubted(Doubt.IMPORT)
    assert "fromPlugin" in doubted(Doubt.MEMBER)
    assert doubted(Doubt.UNREAD) & {"ring", "knock", "help", "title"} == {"ring"}
