"""A new limit fails here until a test passes input beyond it, and a new field of a request until it has a limit."""

import re
from pathlib import Path

import msgspec.inspect
from anchorline.api.operations.table import operations
from anchorline.core import limits

TESTS = Path(__file__).parents[1]
# Those that a test meets without naming them.
MET_BY = {
    "HOOK_SECONDS": "agents/test_hook_process.py::test_it_ends_by_itself_when_the_server_hangs",
    "PROMPT_TOKENS": "agents/test_hooks.py::test_a_prompt_gets_what_fits_once_and_within_its_budget",
    "SEARCH_LIKELY_SECONDS": "search/test_searching.py::test_a_large_repository_is_read_where_the_question_points",
    "WORKER_SILENCE_SECONDS": "watching/test_team.py::test_the_index_catches_up_unaided_after_each_kind_of_kill",
}
# This list may only get shorter.
NOT_TRIED = {"DREAM_MODEL_CALLS", "RENAMED_FILES", "UNIT_CLOCK_SECONDS"}
# The operation itself measures or cuts these, to say more than a schema could.
BOUNDED_LATER = {
    "file_write.content",
    "note_add.on[]",
    "note_add.text",
    "note_edit.text",
    "note_review.text",
    "proposal_accept.text",
    "record_run.task",
}


def test_every_limit_is_tried():
    names = {name for name in vars(limits) if name.isupper()} - {"KIB", "MIB"}
    sources = [file.read_text("utf-8") for file in TESTS.rglob("test_*.py") if file != Path(__file__)]
    named = set(re.findall(r'(?:limits\.|"|, )([A-Z_]{4,})\b', "\n".join(sources)))
    assert names - named - MET_BY.keys() == NOT_TRIED
    for test in MET_BY.values():
        file, _, name = test.partition("::")
        assert f"def {name}(" in (TESTS / file).read_text("utf-8")


def unbounded(shape, path):
    match shape:
        case msgspec.inspect.Metadata():
            yield from unbounded(shape.type, path)
        case msgspec.inspect.StructType():
            yield from (found for field in shape.fields for found in unbounded(field.type, f"{path}.{field.name}"))
        case msgspec.inspect.UnionType():
            yield from (found for option in shape.types for found in unbounded(option, path))
        case msgspec.inspect.CollectionType():
            yield from [path] if shape.max_length is None else []
            yield from unbounded(shape.item_type, f"{path}[]")
        case msgspec.inspect.StrType() if shape.max_length is None and not re.search(r"\d}", shape.pattern or ""):
            yield path


def test_every_text_and_list_of_a_request_has_a_limit():
    shapes = {name: msgspec.inspect.type_info(one.request) for name, one in operations().items()}
    assert {found for name, shape in shapes.items() for found in unbounded(shape, name)} == BOUNDED_LATER
