import pytest
from language_fixtures import Project

HEADER = """struct page { int flags; };
int reads(void);
int writes(void);
#define LIMIT 4
#define READ(times) (reads() * times + twin(pr_fmt()))
#define pr_fmt() 0
static inline int size(void) { return 1; }
"""
FILES = {
    "include/core.h": HEADER,
    "include/extra.h": "int extra(void);\n",
    "include/sys/types.h": "int twin(int);\n",
    "tools/include/twin.h": "int twin(int);\n",
    "reader.c": "#include <core.h>\nint a(void) { return reads(); }\n",
    "writer.c": "#include <core.h>\n#include <sys/types.h>\nint b(void) { return writes() + size(); }\n",
    "pager.c": "#include <core.h>\nint c(struct page *page) { return page->flags; }\n",
    "expander.c": "#include <core.h>\nint d(void) { return READ(2); }\n",
}


@pytest.mark.parametrize(
    ("header", "relinked"),
    [
        ("/* A comment. */\n" + HEADER, set()),
        (HEADER + "int unused(void);\n#define OTHER 1\nstatic inline void new(void) { reads(); }\n", set()),
        ("#include <extra.h>\n" + HEADER, set()),
        (HEADER.replace("return 1", "return reads()").replace("LIMIT 4", "LIMIT 5"), set()),
        (HEADER.replace("* times", "* (times) * 2"), set()),
        (HEADER.replace("reads() *", "writes() *"), {"expander.c"}),
        (HEADER.replace("int reads(void);", ""), {"reader.c", "expander.c"}),
        (HEADER.replace("int flags", "int count; int flags"), set()),
        (HEADER.replace("int flags", "long flags"), {"pager.c"}),
    ],
    ids=["comment", "new names", "include", "values", "macro", "macro's call", "removal", "new field", "field"],
)
def test_a_common_header_relinks_only_the_users_of_what_changed(header, relinked, tmp_path):
    project = Project(tmp_path)
    before = project.index(project.commit(FILES))
    update = project.update(project.commit(FILES | {"include/core.h": header}), before)
    assert {graph.path for graph in update.files} == {"include/core.h", *relinked}


def test_a_new_driver_with_common_names_relinks_nobody(tmp_path):
    project = Project(tmp_path)
    before = project.index(project.commit(FILES))
    driver = {"card/types.h": "", "card/main.c": "#define pr_fmt() 1\nstatic int reads(void) {}\nstruct page {};\n"}
    assert {graph.path for graph in project.update(project.commit(FILES | driver), before).files} == set(driver)
