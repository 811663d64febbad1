"""The tests of TypeScript and JavaScript, as Jest, Vitest, Mocha and Node's own runner find and run them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from tree_sitter import Node

from ....core.code import TITLED_KINDS, SymbolKind
from ...extraction.extractor import children
from ...selection import is_test
from ..testing import ChosenFile, Recorder, Runner, Testing, Titled, Workspace, any_of, as_operand, folders_above

_OPENER = re.compile(rb"(?<![\w$.])(?:[xf]?(?:describe|it)|x?(?:test|context|specify)|suite)(?=\s*[.(<])")
_SUITES = ("describe", "context", "suite")
_TAKE_ARGUMENTS = frozenset({"each", "for", "skipIf", "runIf"})
_MODIFIERS = (
    frozenset("only skip todo concurrent sequential serial parallel shuffle failing fails fixme describe".split())
    | _TAKE_ARGUMENTS
)
_LITERALS = ("string", "template_string")
_CALLBACKS = ("arrow_function", "function_expression", "generator_function")
_ESCAPE = re.compile(r"\\(?:u\{([0-9a-fA-F]+)\}|u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_FILLED_IN = re.compile(r"\$\{.*\}|%[a-zA-Z#$%]|\$[\w.#]+|\\\w+|…")
_TEST_NAME = re.compile(r"[.-](?:test|spec)\.[cm]?[jt]sx?$")
_SETUP_FILE = r"(?:(?:jest|vitest|mocha|test)s?[.-]setup|setup-?[tT]ests?|setup-?[jJ]est)\.\w+"
_SETTINGS = re.compile(
    r"package(?:-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|tsconfig.*\.json|\.(?:mocharc|babelrc).*"
    rf"|(?:jest|vitest|vite|babel)\.(?:config|workspace).*|{_SETUP_FILE}"
)


def titled(extractor: Recorder, root: Node) -> Iterator[Titled]:
    for found in _OPENER.finditer(extractor.source):
        opener = root.descendant_for_byte_range(*found.span())
        if opener is not None and opener.type == "identifier" and (test := _read_call(extractor, opener)):
            yield test


def _read_call(extractor: Recorder, opener: Node) -> Titled | None:
    """Read a call such as `it.skip.each(table)("title", callback)`, from its first word."""
    words, node, is_awaiting_arguments = [extractor.text(opener)], opener, False
    while (outer := node.parent) is not None and outer.start_byte == opener.start_byte:
        node = outer
        if node.type == "member_expression":
            words.append(extractor.text(node.child_by_field_name("property")))
            if words[-1] not in _MODIFIERS:
                return None
            is_awaiting_arguments = words[-1] in _TAKE_ARGUMENTS
        elif node.type != "call_expression":
            return None
        elif is_awaiting_arguments:
            is_awaiting_arguments = False
        else:
            return _titled_call(extractor, node, words)
    return None


def _titled_call(extractor: Recorder, call: Node, words: list[str]) -> Titled | None:
    arguments = children(call.child_by_field_name("arguments"))
    if not arguments or arguments[0].type in _CALLBACKS:
        return None
    title, *others = arguments
    callback = next((argument for argument in others if argument.type in _CALLBACKS), None)
    if callback is None:
        # The body may be a function's name, or be wrapped, as in `fakeAsync(() => {})`.
        has_body = any(argument.type in ("identifier", "call_expression") for argument in others)
        if title.type not in _LITERALS or not (has_body or "todo" in words):
            return None
    written = extractor.text(title)
    name = _ESCAPE.sub(_unescape, written[1:-1]) if title.type in _LITERALS else f"${{{written}}}"
    kind = SymbolKind.SUITE if any(word.endswith(_SUITES) for word in words) else SymbolKind.TEST
    body = callback.child_by_field_name("body") if callback else next(iter(others), None)
    return Titled(kind, call, title, name, f"{'.'.join(words)}({written})", body)


def _unescape(found: re.Match[str]) -> str:
    if found[4] is not None:
        return _ESCAPED.get(found[4], found[4])
    with suppress(ValueError, OverflowError):
        return chr(int(found[1] or found[2] or found[3], 16))
    return found[0]


def find_runner(workspace: Workspace, path: str) -> tuple[Runner, str] | None:
    """Return the runner that the nearest `package.json` names, or else the one that the file imports."""
    text = workspace.text(path)
    imported = [runner for runner, module in _MODULES.items() if re.search(f"""["']{module}["']""", text)]
    packages = [folder for folder in folders_above(path) if posixpath.join(folder, "package.json") in workspace.paths]
    for folder in packages:
        manifest = workspace.text(posixpath.join(folder, "package.json"))
        script = "".join(re.findall(r'"test"\s*:\s*"(.*)', manifest)[:1])
        named = [
            runner for runner in (VITEST, JEST, MOCHA) if re.search(rf'"{runner.name}["\s]| {runner.name}\b', manifest)
        ]
        named.sort(key=lambda runner: runner.name not in script)
        if fitting := [runner for runner in named if not imported or runner in imported]:
            return fitting[0], folder
    return imported[0] if imported else OTHER, packages[0] if packages else ""


def _paths(files: Sequence[ChosenFile]) -> list[str]:
    return [as_operand(file.path) for file in files]


def _filter(option: str, files: Sequence[ChosenFile]) -> list[str]:
    """Return the option that selects tests by their titles, or nothing if the files must run whole."""
    if all(file.is_complete for file in files) or any(() in file.groups or not file.cases for file in files):
        return []
    patterns = []
    for file in files:
        whole = {group[-1] for group in file.groups}
        for lineage in (*file.groups, *file.cases):
            if whole.isdisjoint(lineage[:-1]):
                patterns.append(_title_pattern(lineage[-1].name) if lineage[-1].kind in TITLED_KINDS else "")
    return [option, any_of(patterns)] if all(patterns) else []


def _title_pattern(title: str) -> str:
    """Return a pattern for a title, with no space or quote in it. Parts that are filled in later match anything."""
    # To JavaScript, a character outside the basic plane is two, and `[^]` is any character, even a line break.
    parts = (
        re.sub(r"[^\w]", lambda found: ".." if ord(found[0]) > 0xFFFF else ".", part)
        for part in _FILLED_IN.split(title)
    )
    return "[^]*".join(filter(None, parts))


VITEST = Runner(
    "vitest",
    "npx vitest run",
    lambda files: [*_paths(files), *_filter("--testNamePattern", files)],
    nothing=("--passWithNoTests", "--dir=.git"),
    everything=("--passWithNoTests",),
)
JEST = Runner(
    "jest",
    "npx jest",
    lambda files: ["--runTestsByPath", *_paths(files), *_filter("--testNamePattern", files)],
    nothing=("--listTests",),
    everything=("--passWithNoTests",),
)
MOCHA = Runner(
    "mocha",
    "npx mocha",
    lambda files: [*_paths(files), *_filter("--grep", files)],
    nothing=("--version",),
    everything=("--grep=.",),
)
NODE = Runner("node", "node --test", _paths, nothing=("--version",), everything=("--test",))
OTHER = Runner("npm", "npm test --", _paths, nothing=("--version",), everything=(".",))
_MODULES = {VITEST: "vitest", JEST: "@jest/globals", MOCHA: "mocha", NODE: "node:test"}

TESTING = Testing(
    runners=(VITEST, JEST, MOCHA, NODE, OTHER),
    find_runner=find_runner,
    settings=_SETTINGS,
    titled=titled,
    shares=lambda path: bool(re.search(rf"(?:^|/)(?:{_SETUP_FILE}|(?:tests?|__tests__)/setup\.\w+)$", path)),
    shares_below=True,
    collects=lambda path: is_test(path) or bool(_TEST_NAME.search(path)),
    is_program=lambda path, names: bool(_TEST_NAME.search(path)),
    launcher=re.compile(r"child_process|\b(?:execa\w*|(?:spawn|execFile)(?:Sync)?|execSync|fork)\b"),
)
