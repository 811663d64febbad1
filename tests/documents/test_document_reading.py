"""What the readers find in a document, and where."""

import random

import pytest
from anchorline.anchors.documents.reading import is_document, markup_of, read_document
from anchorline.core import limits


def mentions(text, path="a.md"):
    return [mention for passage in read_document(path, text).passages for mention in passage.mentions]


def described(text, path="a.md"):
    """Spell each mention as `kind written>target@within#fragment`, leaving out what is empty or the same."""
    lines = text.split("\n")
    found = mentions(text, path)
    assert all(lines[mention.line - 1][mention.column :].startswith(mention.written) for mention in found)
    return "; ".join(
        f"{mention.kind} {mention.written}"
        + f">{mention.target}" * (mention.target != mention.written)
        + f"@{mention.within}" * bool(mention.within)
        + f"#{mention.fragment}" * bool(mention.fragment)
        + "()" * mention.is_called
        for mention in found
    )


def fenced(label, code):
    return f"```{label}\n{code}\n```\n"


PROSE = [
    ("`.env` `.safeParse` `.close()`", "path .env; name safeParse; name close()"),
    ("{py:class}`~a.B` {ref}`c_d` [It][a.E]\n\n```{literalinclude} f.py\n```", "name a.B; name a.E; link f.py"),
    ("`load` and `Cache.evict(key, now=1)`", "name load; name Cache.evict()"),
    ("`@cached`, `Box<T>`, `await run()`, `$PORT`", "name cached; name Box; name run(); name PORT"),
    (
        "`a::b` `A#b` `self.size` `App\\Kernel`",
        "name a::b>a.b; name A#b>A.b; name self.size>size; name App\\Kernel>App.Kernel",
    ),
    (
        "`pool: 16`, `PORT=80`, `line-length = 3`, `[tool.ruff]`",
        "name pool; name PORT; name line-length; name tool.ruff",
    ),
    ("`app.main:run` `response.json()`", "name app.main:run>app.main.run; name response.json()"),
    ("`a + b`, `--force`, `1.2`, `if x`, `x == 1`", ""),
    ("Call load_all or getUser(), e.g. for file(s) and/or URLs.", "name load_all; name getUser()"),
    ("_load_all_ **save_all** load\\_some _plain_ __bold__", "name load_all; name save_all"),
    ("调用load_all。", "name load_all"),
    (
        "`a.py:Cache`, `tests/x.py::T::test_y[1]`",
        "path a.py; name Cache@a.py; path tests/x.py; name T::test_y>T.test_y@tests/x.py",
    ),
    ("`a` and `b()` in `x.py`, unlike `c`", "name a@x.py; name b@x.py(); path x.py; name c"),
    ("`x.py` (`a`, `b`) uses `c`", "path x.py; name a@x.py; name b@x.py; name c"),
    (
        "`src/a.py:10-20`, src/b.py:3, `docs/`, `Makefile`",
        "path src/a.py#L10-L20; path src/b.py#L3; path docs/; path Makefile",
    ),
    ("`app/(shop)/[id]/page.tsx` (see lib/a.rb).", "path app/(shop)/[id]/page.tsx; path lib/a.rb"),
    ("`/etc/a.conf` `~/a.md` `src/*.py` src/**/a.py `<dir>/a.py`", ""),
    (
        "`path/to/a.py` `$HOME/a` `@scope/pkg` `C:\\a\\b.py`",
        "",
    ),
    ("https://x.org/a_b.py <https://x.org/c_d> github.com/a/b.py me@x.org open/read/close `model/name:free`", ""),
    ("@docs/rules.md and @someone", "path docs/rules.md"),
    ("[a](../a%20b.md#Top) ![b](/i.png 'T') [c](<c d.md>)", "link ../a%20b.md>../a b.md#Top; link /i.png; link c d.md"),
    ("[a](a.py#L1-L2) [b](#top) [c](mailto:a@b.c) [d](//x.org/a) [e]({{ url }})", "link a.py#L1-L2"),
    ("[`run`](mdc:src/a.py)", "name run; path src/a.py"),
    ("the `seed` make target, the `lint` script", "script seed@make; name seed; script lint@npm; name lint"),
    ("[a][the_label]\n\n[the_label]: docs/a.md\n[b]: https://x.org", "link docs/a.md"),
    ('<a href="a.md"><img\n src="b.png"></a> <code>run()</code>', "link a.md; link b.png; name run()"),
    ("~~`a`~~ <del>`b`</del> <!-- `c` --> \\`d\\` `` e ``", "name e"),
    ("<!--\n`a`\n\n`b`\n-->\n`c`", "name c"),
    ("`<!--` then `a`", "name a"),
    ("---\nglobs: src/a.py\n---\n`a`", "name a"),
    ("::: pkg.mod.Name\n    options:\n      show_source: false\n\n::: tip\n`a`\n:::", "name pkg.mod.Name; name a"),
    (
        '--8<-- "docs/a.md:part"\n\n```py\n--8<-- "src/a.py"\n```\n\n{* ../b.py hl[1] *}',
        "path docs/a.md; path src/a.py; path ../b.py",
    ),
    (
        '!!! note\n\n    `a`\n\n    === "B"\n        ```sh\n        make b\n        ```\n\nText\n\n    `c`',
        "name a; script b@make",
    ),
    ("> - run `npm run\n>   build` or `python scripts/x.py`", "script build@npm; path scripts/x.py"),
    ("`DEBUG=1 make test`, `npm install`, `yarn add x`, `pnpm lint`", "script test@make; script lint@pnpm"),
    ("`GET /users/a.json`, `from a import b`", "import b@a"),
]
EXAMPLES = [
    ("sh", "cc -o out/app a.c\n./app b.txt", "path a.c; path b.txt"),
    (
        "sh",
        "npm run a -- b && yarn b c # make d\nmake -j 4 e f X=1",
        "script a@npm; script b@yarn; script e@make; script f@make",
    ),
    (
        "sh",
        "uv run poe a; tox -e b\npdm run d | deno task e",
        "script a@poe; script d@pdm; script e@deno",
    ),
    (
        "sh",
        "make -C docs html\nnpm --prefix=web run a\nnpm run b -w x\npnpm --filter x c",
        "script html@make docs; script a@npm web",
    ),
    ("sh", "npm run <name>\nmake $TARGET\nmake [target]\nbun run a.ts", "path a.ts"),
    (
        "sh",
        "cd web\nnpm test\nnode ./a.js\ncd ..\n./b.sh",
        "path web>web/; script test@npm web; path ./a.js>web/a.js; path ./b.sh",
    ),
    ("sh", "cd a1 && make x\ncd b1 && make y", "path a1>a1/; script x@make a1; path b1>b1/; script y@make b1"),
    ("sh", "(cd web && make x)\nmake y", "path web>web/; script x@make web; script y@make"),
    ("sh", "git clone https://x.org/p.git\ncd p\nmake a\ncd /tmp\nmake b", "script a@make"),
    ("sh", "mkdir demo\ncd demo\nnpm run dev\npython main.py", ""),
    (
        "sh",
        "cp a.env.example .env\ntool \\\n  --config=c.yml -o d.json 'e.py' > f.txt",
        "path a.env.example; path c.yml; path e.py",
    ),
    ("sh", "cat > a.py <<'END'\nmake a\nEND\nmake b", "script b@make"),
    ("console", "$ make a\nmake b\nwrote out/a.txt\n(env) $ just c", "script a@make; script c@just"),
    ("", "make a\nwrote out/a.txt\nload_all()", "script a@make"),
    ("text", "make sure that it is running\njust ask for the rest", ""),
    (
        "python",
        "from a.b import (\n  C as D,  # no_name (x)\n  e,\n)\nimport f.g, h\n# import i\nrun_it()",
        "import C@a.b; import e@a.b; import f.g>@f.g; import h>@h",
    ),
    ("pycon", '>>> from a import *\n>>> """\nimport b\n"""', "import a>@a"),
    ("diff", "-from a import b\n+from a import c\n import {\n-  d,\n+  e } from 'f'", "import c@a; import e@f"),
    (
        "ts",
        "import A, { type B, c as d } from './e'\nimport * as f from 'g'\nconst { h: i } = require('j')",
        "import B@./e; import c@./e; import g>@g; import h@j",
    ),
    (
        "java",
        "import a.b.C;\nimport static a.D.e;\nimport f.*;\n/*\nimport g.H;\n*/",
        "import C@a.b; import e@a.D; import f>@f",
    ),
    ("kotlin", "import a.b.run as go", "import run@a.b"),
    ("rust", "use a::{self, b::{C, D as E}, F};", "import C@a::b; import D@a::b; import F@a"),
    ("php", "use App\\Models\\User;", "import User@App\\Models"),
    ("go", 'import (\n\tx "a/b"\n\t// "c"\n)', "import a/b>@a/b"),
    ("markdown", "import a\n`b`", ""),
    (
        "",
        "src/\n├── a/   # why\n│   └── b.py\n├── <x>/\n│   └── c.py\n└── d.py",
        "path a/>src/a/; path b.py>src/a/b.py; path d.py>src/d.py",
    ),
    ("", "~/.tool/\n└── a.json\n\nThe Worker\n├── Queue\n\n+-----+\n|  +-- Agent (x)", ""),
]
RESTRUCTURED = [
    (".. c:function:: unsigned int *run(int a)\n\n.. c:member:: int a.b", "name run(); name a.b"),
    ("``load()`` :func:`~a.b` :py:meth:`it <.C.d>` :class:`!E`", "name load(); name a.b; name C.d; name E"),
    (
        ":file:`a/b.py` :doc:`It </c>` :ref:`some_label` `x <d.rst>`_ `y`_ `z <https://x.org>`_ a_link_",
        "path a/b.py; link /c; link d.rst",
    ),
    (
        ".. currentmodule:: a\n\n.. autoclass:: B\n   :members: c\n\n   .. method:: d(e)",
        "name a; name B>a.B; name c; name d()",
    ),
    (
        ".. literalinclude:: ../a.py\n   :pyobject: B\n\n.. |x| image:: c.png",
        "link ../a.py; name B@../a.py; link c.png",
    ),
    (".. toctree::\n   :maxdepth: 1\n\n   a\n   B <b>\n   c/*", "link a; link b"),
    (".. code-block:: sh\n   :caption: a_b\n\n   make a\n\n``b``", "script a@make; name b"),
    (
        "- Run::\n\n      from a import b\n      c_d()\n\n  and ``e``\n\n>>> import f\ng_h",
        "import b@a; name e; import f>@f",
    ),
    (".. a comment ``a``\n\n   ``b``\n\n.. note:: ``c``\n\n   ``d``", "name c; name d"),
    (".. note::\n   Run::\n\n      c_d()\n\n.. tab:: A\n   - ``a``", "name a"),
    (
        "===== =====\nA     B\n===== =====\n``a`` ``b``\n===== =====\n\n+-------+\n| ``c`` |\n+-------+",
        "name a; name b; name c",
    ),
]
IGNORE = "<!-- anchorline: ignore -->"
SILENCED = [
    ("a.md", f"`a`\n`b` {IGNORE}\n\n`c`", "c"),
    ("a.md", f"`a`\n{IGNORE}\n\n`b`\n\n`c`", "a c"),
    ("a.md", f"{IGNORE} `a`\n\n`b`", "b"),
    ("a.md", f"{IGNORE}\n- `a`\n  - `b`\n\n  `c`\n- `d`\n\n`e`", "e"),
    ("a.md", f"- `a` {IGNORE}\n- `b`\n  {IGNORE}\n- `c`\n{IGNORE}\n- `d`\n- `e`", "c e"),
    ("a.md", f"{IGNORE}\n| `a` |\n|-|\n| `b` |\n\n| `c` |\n|-|\n| `d` {IGNORE} |\n| `e` |", "c e"),
    ("a.md", f"| `a` |\n|-|\n| `b` |\n{IGNORE}\n`c`", "a b"),
    ("a.md", f"1. `a`\n   {IGNORE}\n   ```sh\n   make b\n   ```\n2. `c`", "a c"),
    ("a.md", f"# `a` {IGNORE}\n`b`", "b"),
    ("a.md", f"`{IGNORE}` `a`\n\n```\n{IGNORE}\n```\n`b`", "a b"),
    ("a.md", "`a()` `b` `c/` `d`\n\n<!-- anchorline-ignore a, `c/` -- d is fine -->", "b d"),
    ("a.md", "<!-- anchorline: ignore: planned -->\n`a`\n\n`planned`", "planned"),
    ("a.md", "`a` <!-- anchorline: ignore-start --> `b`\n\n`c`\n<!-- anchorline-ignore-end -->\n`d`", "a d"),
    ("a.md", "`a`\n\n<!-- anchorline: ignore-file -->", ""),
    ("a.md", "[//]: # (anchorline: ignore)\n`a`\n\n`b`", "b"),
    ("a.mdx", "{/* anchorline: ignore */}\n`a`\n\n`b` {/* anchorline: ignore */}\n\n`c`", "c"),
    ("a.rst", ".. anchorline: ignore\n\n- ``a``\n- ``b``\n\n``c``\n\n.. anchorline: ignore d\n\n``d``", "c"),
    ("a.rst", ".. anchorline: ignore\n\n.. autoclass:: A\n\n``b``", "b"),
    ("a.rst", ".. anchorline: ignore\n\n.. list-table::\n\n   * - ``a``\n   * - ``b``\n\n``c``", "c"),
]


@pytest.mark.parametrize(("text", "expected"), PROSE)
def test_markdown_mentions(text, expected):
    assert described(text) == expected


@pytest.mark.parametrize(("label", "code", "expected"), EXAMPLES)
def test_an_example_mentions_only_imports_scripts_and_paths(label, code, expected):
    assert described(fenced(label, code)) == expected
    assert described("".join(f"> {line}\n" for line in fenced(label, code).splitlines())) == expected


@pytest.mark.parametrize(("text", "expected"), RESTRUCTURED)
def test_restructured_text_mentions(text, expected):
    assert described(text, "a.rst") == expected


@pytest.mark.parametrize(("path", "text", "left"), SILENCED)
def test_a_comment_silences(path, text, left):
    assert " ".join(mention.written for mention in mentions(text, path)) == left


def test_markdown_inside_components_is_read():
    text = (
        "import { Tab_A } from './tabs'\n\n<Tabs>\n  <Tab\n    onClick={() => go_on()}\n    href='/a'\n  >\n"
        "      `b`\n      ```sh\n      make c\n\n      ```\n      - `d`\n  </Tab>\n</Tabs>\n\n    `e`"
    )
    assert described(text, "a.mdx") == "link /a; name b; script c@make; name d; name e"


def test_passages_know_what_stands_above_them():
    text = "---\ntitle: T\n---\n# A\n## B\nIntro:\n- one\n  more\n  - two\n\n"
    text += "    ```\n    x\n    ```\n## C\nSee:\n|h|\n|-|\n|r|\n"
    document = read_document("a.md", text)
    assert document.front_matter == "title: T"
    assert [(p.line, p.end_line, p.headings, p.lead_in, p.is_example) for p in document.passages] == [
        (4, 4, (), "", False),
        (5, 5, ("A",), "", False),
        (6, 6, ("A", "B"), "", False),
        (7, 8, ("A", "B"), "Intro:", False),
        (9, 9, ("A", "B"), "Intro:\n- one\n  more", False),
        (11, 13, ("A", "B"), "Intro:\n- one\n  more\n  - two", True),
        (14, 14, ("A",), "", False),
        (15, 15, ("A", "C"), "", False),
        (16, 16, ("A", "C"), "See:", False),
        (18, 18, ("A", "C"), "See:\n|h|", False),
    ]


def test_restructured_passages_know_what_stands_above_them():
    text = "===\nA\n===\n\nBe\n--\n\n.. versionchanged:: 2\n\n   Gone:\n\n   - one\n   - two\n"
    last = read_document("a.rst", text).passages[-1]
    assert (last.text, last.headings, last.lead_in) == ("   - two", ("A", "Be"), ".. versionchanged:: 2\n   Gone:")


def test_which_files_are_documents():
    paths = ["A.MD", "x/.cursorrules", "r.mdc", "a.mdx", "a.rst"]
    assert [markup_of(path) for path in paths] == ["md", "md", "md", "mdx", "rst"]
    assert not any(map(is_document, ["md", "a.md/b", "a.py", "a.txt", "docs/requirements.txt"]))
    assert described(":func:`a`", "docs/ref/a.txt") == "name a"
    assert described("plain_text", "docs/a.txt") == ""


def test_limits():
    assert described(f"`{'a' * limits.MENTION_CHARS}b` `c`") == "name c"
    assert described(">" * limits.DOCUMENT_DEPTH + " `a`\n\n`b`") == "name b"
    assert described(fenced("py", f"from a import b,{' ' * limits.IMPORT_CHARS}c")) == "import b@a"
    assert len(read_document("a.md", "word " * 500 + "\n- a").passages[1].lead_in) == limits.LEAD_IN_CHARS


@pytest.mark.parametrize("path", ["a.md", "a.mdx", "a.rst"])
def test_every_mention_is_where_it_says_in_any_mixture(path):
    chance = random.Random(16)
    texts = [text for text, _ in PROSE + RESTRUCTURED] + [fenced(label, code) for label, code, _ in EXAMPLES]
    lines = "\n".join(texts + [text for _, text, _ in SILENCED if "-file" not in text]).split("\n")
    margins = ["", "", "", "\n", "> ", "\t", "- ", "  1.\t", ">\t- ", "| é😀 | ", "    ", "\r", "\f", "\u2028"]
    total = 0
    for _ in range(400):
        parts = [chance.choice(chance.choice([lines, texts])) for _ in range(chance.randint(1, 8))]
        text = "\n".join(
            margin + part.replace("\n", f"\n{margin}") for part in parts for margin in [chance.choice(margins)]
        )
        text = text[: chance.randint(len(text) // 2, len(text))]
        written, done = text.split("\n"), 0
        for passage in read_document(path, text).passages:
            assert done < passage.line <= passage.end_line, text
            assert passage.text == "\n".join(written[passage.line - 1 : passage.end_line]), text
            done = passage.end_line
            for mention in passage.mentions:
                total += 1
                assert mention.written and passage.line <= mention.line <= passage.end_line, text
                assert written[mention.line - 1][mention.column :].startswith(mention.written), text
    assert total > 1000
