import pytest
from language_fixtures import Project

HEADER = "struct page { int flags; };\nint reads(void);\nint writes(void);\n#define LIMIT 4\n"
FILES = {
    "include/core.h": HEADER,
    "include/extra.h": "int extra(void);\n",
    "reader.c": "#include <core.h>\nint a(void) { return reads(); }\n",
    "writer.c": "#include <core.h>\nint b(void) { return writes(); }\n",
    "pager.c": "#include <core.h>\nint c(struct page *page) { return page->flags; }\n",
}


@pytest.mark.parametrize(
    ("header", "relinked"),
    [
        ("/* A comment. */\n" + HEADER, set()),
        (HEADER + "int unused(void);\n#define OTHER 1\n", set()),
        ("#include <extra.h>\n" + HEADER, set()),
        (HEADER.replace("int reads(void);", ""), {"reader.c"}),
        (HEADER.replace("int flags", "int count; long flags"), {"pager.c"}),
    ],
)
def test_a_common_header_relinks_only_the_users_of_what_changed(header, relinked, tmp_path):
    project = Project(tmp_path)
    before = project.index(project.commit(FILES))
    update = project.update(project.commit(FILES | {"include/core.h": header}), before)
    assert {graph.path for graph in update.files} == {"include/core.h", *relinked}
