"""Functions are renamed, moved, reformatted, edited and deleted at random, all in one commit.

No edited function may come out fresh or moved, no deleted one may find a successor, and the rest must be followed.
"""

import ast
import copy
import inspect
import random
import re
from functools import cache
from importlib import import_module
from typing import NamedTuple

import pytest
from anchor_fixtures import tell, tell_all

MODULES = (
    "calendar",
    "fnmatch",
    "gettext",
    "heapq",
    "inspect",
    "pkgutil",
    "posixpath",
    "quopri",
    "shutil",
    "sysconfig",
)
FUNCTIONS_PER_COMMIT = 8


class Fate(NamedTuple):
    name: str
    path: str
    deleted: bool
    edited: bool


def draw_fates(rng, names, suffix):
    return {
        name: Fate(
            rng.choice((name, f"job{index}")), rng.choice("aab") + suffix, rng.random() < 0.2, rng.random() < 0.4
        )
        for index, name in enumerate(names)
    }


def check(fates, before, after, prefix=""):
    """Returns whether each edited function was followed. One that was not is still flagged."""
    (path,) = before
    stories = tell_all([f"{path}:{prefix}{name}" for name in fates], before, after)
    followed = []
    for (name, fate), story in zip(fates.items(), stories, strict=True):
        place = f"{fate.path}:{prefix}{fate.name}"
        if fate.deleted:
            assert story.trail.place is None, name
        elif fate.edited:
            assert str(story) == f"changed {place}" or story.trail.lost, name
            followed.append(not story.trail.lost)
        else:
            assert str(story) == f"{'fresh' if (fate.path, fate.name) == (path, name) else 'moved'} {place}"
    return followed


@cache
def library_functions():
    """Each with its source. Small ones are left out, since another could be the same by chance."""
    found = {}
    for module in MODULES:
        source = inspect.getsource(import_module(module))
        lines = source.split("\n")
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef) and not node.decorator_list and 60 < len(list(ast.walk(node))) < 400:
                found[node.name] = node, "\n".join(lines[node.lineno - 1 : node.end_lineno])
    # `ast.unparse` would make an `elif` of these.
    return {name: one for name, one in found.items() if not re.search(r"else:(\s*#.*)*\s+if ", one[1])}


def rename_locals(function):
    nodes = list(ast.walk(function))
    plain = (
        ast.Global,
        ast.Nonlocal,
        ast.Import,
        ast.ImportFrom,
        ast.Lambda,
        ast.comprehension,
        ast.ClassDef,
        ast.Match,
    )
    names = [node for node in nodes if isinstance(node, ast.Name)]
    if any(isinstance(node, (*plain, ast.FunctionDef)) for node in nodes[1:]):
        return
    if {"locals", "vars", "eval", "exec"} & {node.id for node in names}:
        return
    fixed = {node.arg for node in nodes if isinstance(node, ast.arg)}
    fixed |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler)}
    local = {node.id for node in names if isinstance(node.ctx, ast.Store)} - fixed
    for node in names:
        node.id += "_2" if node.id in local else ""


def edit_python(rng, function):
    edits = []
    docstring = function.body[0].value if ast.get_docstring(function) else None
    variables = sorted({node.id for node in ast.walk(function) if isinstance(node, ast.Name)})
    for node in ast.walk(function):
        if isinstance(node, ast.Constant) and node is not docstring and isinstance(node.value, int | str):
            edits.append((node, "value", node.value + ("x" if isinstance(node.value, str) else 2)))
        elif isinstance(node, ast.BinOp):
            edits.append((node, "op", ast.Add() if isinstance(node.op, ast.Sub) else ast.Sub()))
        elif isinstance(node, ast.Compare):
            edits.append((node, "ops", [ast.Gt() if isinstance(op, ast.Lt) else ast.Lt() for op in node.ops]))
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            edits.append((node, "id", rng.choice([name for name in variables if name != node.id])))
        elif isinstance(node, ast.Call) and len({ast.dump(argument) for argument in node.args}) == len(node.args) > 1:
            edits.append((node, "args", node.args[::-1]))
        for index, inner in enumerate(node.body if isinstance(node, ast.FunctionDef | ast.For) else ()):
            if isinstance(inner, ast.If) and len(inner.body) > 1 and not inner.orelse:
                dedented = [ast.If(inner.test, inner.body[:-1], []), inner.body[-1]]
                edits.append((node, "body", [*node.body[:index], *dedented, *node.body[index + 1 :]]))
    setattr(*rng.choice(edits))


@pytest.mark.parametrize("seed", range(2))
def test_disguised_functions_of_the_standard_library(seed):
    rng, library, followed = random.Random(seed), library_functions(), []
    for _ in range(6):
        names = rng.sample(sorted(library), FUNCTIONS_PER_COMMIT)
        names = [name for name in names if sum(name in library[other][1] for other in names) == 1]
        fates, after = draw_fates(rng, names, ".py"), {"a.py": [], "b.py": []}
        for name, fate in fates.items():
            function = copy.deepcopy(library[name][0])
            for node in ast.walk(function):
                if isinstance(node, ast.Name) and node.id == name:
                    node.id = fate.name
            function.name = fate.name
            if fate.edited:
                edit_python(rng, function)
            if rng.random() < 0.5:
                rename_locals(function)
            after[fate.path] += [] if fate.deleted else [ast.unparse(function)]
        # Something new arrives too, for a deleted function to be mistaken for.
        after["a.py"] += [library[name][1] for name in rng.sample(sorted(library.keys() - set(names)), 2)]
        before = {"a.py": "\n\n".join(library[name][1] for name in names)}
        followed += check(fates, before, {path: "\n".join(rng.sample(one, len(one))) for path, one in after.items()})
    assert sum(followed) >= 0.9 * len(followed) > 0


def random_expression(rng, depth):
    if depth == 0:
        return rng.choice(("a", "b", "1", "'s'"))
    forms = ("({} + {})", "({} * {})", "({} ** {})", "({} | {})", "({} ^ {})", "({} & {})", "({} << {})", "({} < {})")
    forms += ("({} and {})", "({} or {})", "({} not in {})", "(not {})", "(-{})", "({} if {} else {})", "(await {})")
    forms += ("(lambda: {})", "(z := {})", "({},)", "({}, {})", "f({})", "({}).x", "({}[{}])", "[*{}]", "(yield {})")
    return rng.choice(forms).format(*(random_expression(rng, rng.randrange(depth)) for _ in range(3)))


def meaning(source):
    tree = ast.parse(source)
    for node in ast.walk(tree):
        # `(a or b) or c` is `a or b or c`.
        while isinstance(node, ast.BoolOp) and isinstance(node.values[0], ast.BoolOp) and node.values[0].op == node.op:
            node.values[:1] = node.values[0].values
    return ast.dump(tree)


def test_parentheses_count_whenever_python_says_so():
    rng, compared = random.Random(0), 0
    while compared < 600:
        before = f"async def f():\n    x = {random_expression(rng, 3)}\n"
        start = rng.choice([found.start() for found in re.finditer(r"(?<!f)\(", before)] or [0])
        ends = (
            end
            for end in range(start, len(before))
            if before.count("(", start, end + 1) == before.count(")", start, end + 1)
        )
        end = next(ends)
        after = before[:start] + before[start + 1 : end] + before[end + 1 :]
        try:
            differs = meaning(before) != meaning(after)
        except SyntaxError:
            continue
        if differs:
            compared += 1
            assert tell("a.py:f", {"a.py": before}, {"a.py": after}).verdict.state in ("changed", "unsure"), after


class Dialect(NamedTuple):
    file: str
    function: str
    declaration: str


C_LIKE = Dialect("{}", "int {} ( int p , int q ) {{ {} }}", "int {} = {} ;")
DIALECTS = {
    ".java": Dialect("class Box {{\n{}\n}}", C_LIKE.function, C_LIKE.declaration),
    ".c": C_LIKE,
    ".cpp": C_LIKE._replace(declaration="auto {} = {} ;"),
    ".ts": Dialect("{}", "function {} ( p : number , q : number ) {{ {} }}", "const {} = {} ;"),
    ".js": Dialect("{}", "const {} = ( p , q ) => {{ {} }} ;", "let {} = {} ;"),
    ".go": Dialect("package a\n{}", "func {} ( p , q int ) int {{ {} }}", "{} := {} ;"),
    ".rs": Dialect("{}", "fn {} ( p : u8 , q : u8 ) -> u8 {{ {} }}", "let {} = {} ;"),
}
OPERATORS = ("+", "-", "*", "/")


def random_body(rng, dialect):
    """Its words, between spaces. Every local is `v` and a digit."""
    known, statements = ["p", "q"], []

    def call():
        operands = rng.choice(known), rng.choice(OPERATORS), str(rng.randrange(10, 99))
        return f'step{rng.randrange(60)} ( {" ".join(operands)} , "k{rng.randrange(60)}" , {known[-1]} )'

    for number in range(rng.randint(3, 5)):
        statements.append(dialect.declaration.format(f"v{number}", call()))
        known.append(f"v{number}")
        if rng.random() < 0.4:
            statements.append(f"if ( {rng.choice(known)} < q ) {{ return {call()} ; }} ;")
    return " ".join([*statements, f"return {known[-1]} - v0 ;"]).split()


def edit_words(rng, words):
    changes = {"<": "<=", "p": "q", "q": "p", "v0": "v1", "+": "-", "-": "+", "*": "/", "/": "*"}
    spots = [index for index, word in enumerate(words) if word in changes or re.match(r'\d|"|step', word)]
    spot = rng.choice(spots)
    words[spot] = changes.get(words[spot]) or re.sub(r"\d", r"\g<0>1", words[spot], count=1)


def reformat(rng, words):
    for word in words:
        word = re.sub(r"^v(\d)$", r"local\1", word)
        yield rng.choice((word, hex(int(word)), f"({word})")) if word.isdigit() else word
        if word in ("{", ";", ","):
            yield rng.choice(("", "\n", "\n\t", "// why\n", "/* how */"))


@pytest.mark.parametrize("suffix", DIALECTS)
def test_disguised_functions_in_each_language(suffix):
    rng, dialect, followed = random.Random(suffix), DIALECTS[suffix], []
    for _ in range(6):
        bodies = {f"task{number}": random_body(rng, dialect) for number in range(FUNCTIONS_PER_COMMIT)}
        fates, after = draw_fates(rng, bodies, suffix), {f"a{suffix}": [], f"b{suffix}": []}
        for name, fate in fates.items():
            words = list(bodies[name])
            if fate.edited:
                edit_words(rng, words)
            text = " ".join(reformat(rng, words) if rng.random() < 0.7 else words)
            after[fate.path] += [] if fate.deleted else [dialect.function.format(fate.name, text)]
        after[f"a{suffix}"].append(dialect.function.format("other", " ".join(random_body(rng, dialect))))
        before = "\n".join(dialect.function.format(name, " ".join(words)) for name, words in bodies.items())
        files = {path: dialect.file.format("\n".join(rng.sample(one, len(one)))) for path, one in after.items()}
        followed += check(fates, {f"a{suffix}": dialect.file.format(before)}, files, "Box." * (suffix == ".java"))
    assert sum(followed) >= 0.9 * len(followed) > 0
