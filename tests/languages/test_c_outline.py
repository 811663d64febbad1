"""C is read partly without its grammar. The definitions must be those that the grammar alone would give."""

import random

import pytest
from anchorline.indexer.extraction.files import read_file
from anchorline.indexer.languages.c import C
from anchorline.indexer.languages.c.extract import CExtractor
from anchorline.indexer.languages.c.outline import find_outline
from anchorline.indexer.languages.c.preprocessor import preprocess
from msgspec.structs import replace

TYPES = [
    "int",
    "unsigned long",
    "size_t",
    "u32",
    "struct page *",
    "const char *",
    "enum mode",
    "void __iomem *",
    "BYTE",
]
SHAPES = [
    "{0} {name};",
    "extern {0} {name}[4];",
    "static {0} {name}[] = {{\n\t1, 2\n}};",
    "{0} {name}({1} first, {2} second, ...);",
    "static inline {0}\n{name}(void)\n{{\n\treturn other(1);\n}}",
    "{0} __init {name}({1} first,\n\t{2} rest[]) {{}}",
    "struct {name} {{\n\t{0} first;\n\tint bits:3;\n\tunion {{ {1} one; {2} (*run)(void); }};\n}};",
    "typedef enum {{ {name}_a, {name}_b = 1 << 2,\n{name}_c }} {name};",
    "#define {name} 1",
]


def definitions(extractor, tree):
    found = extractor.extract(tree).definitions
    return [replace(definition, scope=0, outer_scope=0, traits=sorted(definition.traits)) for definition in found]


@pytest.mark.parametrize("suffix", [".c", ".h"])
def test_the_outline_gives_the_definitions_of_the_whole_tree(suffix):
    chance = random.Random(suffix)
    lines = (chance.choice(SHAPES).format(*chance.choices(TYPES, k=3), name=f"name{n}") for n in range(300))
    source = "\n".join(lines).encode()
    whole, outlined = CExtractor(C, source), CExtractor(C, source)
    whole.suffix = outlined.suffix = suffix
    assert definitions(outlined, outlined.outline()) == definitions(whole, whole.parse())
    assert outlined.is_partial
    assert len(find_outline(bytes(preprocess(source).code), ()).declarations) > 150


def test_the_tree_that_comes_with_the_facts_holds_the_bodies():
    assert "call_expression" in str(read_file("a.c", b"int f(void) { return g(); }").tree.root_node)


@pytest.mark.parametrize("broken", [b"int f(void) { g(; }", b"int f(void) { g();"])
def test_a_body_that_does_not_balance_is_a_syntax_error(broken):
    assert read_file("a.c", broken, with_tree=False).facts.error_lines
