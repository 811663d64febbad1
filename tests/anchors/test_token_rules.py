import pytest
from anchorline.anchors.code import same_code
from anchorline.anchors.reading import read_code
from anchorline.indexer.extraction.parsing import grammar, parse
from anchorline.indexer.languages import all_languages
from anchorline.indexer.languages.token_rules import NO_RULES, listed, token_rules

NODE_LISTS = (
    "ignored never_ignored_in docstrings_in one_element_tuples groups needed_groups own_parentheses "
    "optional_parentheses tuples lone_parameters prose verbatim numbers strings characters raw_in holes "
    "adjacent_strings sums functions blocks comprehensions classes block_locals function_locals maybe_locals "
    "declarers declarations patterns members pinned optional_braces leading_operators token_soup"
)


@pytest.mark.parametrize("package", sorted({language.package for language in all_languages().values()}))
def test_tables_name_only_what_the_grammar_has(package):
    languages = [language for language in all_languages().values() if language.package == package]
    grammars = [grammar(language.grammar) for language in languages]
    types = {one.node_kind_for_id(kind) for one in grammars for kind in range(one.node_kind_count)}
    fields = {one.field_name_for_id(field + 1) for one in grammars for field in range(one.field_count)}
    rules = token_rules(languages[0])
    slots = {slot for name in NODE_LISTS.split() for slot in listed(getattr(rules, name))} - types
    assert {
        slot for slot in slots if slot.partition(".")[0] not in types or slot.partition(".")[2] not in fields
    } == set()


@pytest.mark.parametrize(
    ("before", "after", "same"),
    [
        ("def f(a)\n  a + 1\nend", "def f( a )  # why\n\n    a+1\nend", True),
        ("puts 'a b'", "puts 'a  b'", False),
        ("x = 1\nputs x", "y = 1\nputs y", False),
        ("f a\nb", "f a, b", False),
    ],
)
def test_a_language_without_a_table_forgives_only_space_and_comments(before, after, same):
    def read(text):
        source = text.encode()
        return read_code(parse("ruby", source).root_node, source, NO_RULES, range(len(source)), -1, 0)

    assert same_code(read(before), read(after)) is same
