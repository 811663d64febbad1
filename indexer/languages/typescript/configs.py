"""Reading the aliases and folders in a bundler's configuration. Paths are worked out, and nothing is run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from msgspec import Struct
from tree_sitter import Node

from ...extraction.extractor import children, first_child
from ...extraction.parsing import Unparsable, parse
from ...linking.layout import folder_of, join
from .syntax import FUNCTIONS, unquoted, unwrapped

_ROOT = "\0"
"""What a path starts with if it is absolute. The rest of it starts at the repository's root."""
_DEEPEST = 12
_MOST_STEPS = 20_000
_ALIAS_TABLES = frozenset({"alias", "aliases", "resolveAlias", "entries"})
_LISTS = frozenset({"modules", "modulePaths", "moduleDirectories", "root", "dirs", "srcDir", "rootDir", "lib"})
_OWN_FOLDER = ("__dirname", "import.meta.dirname", "import.meta.dir")
_OWN_FILE = ("__filename", "import.meta.url", "import.meta.filename")
_SET_ALIAS = re.compile(r"\balias\b")
_ASSIGNED_ALIAS = re.compile(r"""\balias(?:\[\s*["'`](.+)["'`]\s*\]|\.([\w$]+))$""")
# The regular expressions that are understood: plain text, which may hold one group that matches anything.
_SIMPLE_PATTERN = re.compile(r"(\^?)((?:\\\W|[\w@~#/-])+)(\(\.[*+]\))?((?:\\\W|[\w/-])*)(\$?)")
_STAND_IN = re.compile(r"mock|stub", re.IGNORECASE)

_Arguments = Mapping[str, str | None]


class Config(Struct):
    """What one configuration file says about modules. Its paths start at the repository's root."""

    aliases: dict[str, list[str]] = {}
    """Patterns and their targets, in the form of a tsconfig's `paths`."""
    test_aliases: dict[str, list[str]] = {}
    lists: dict[str, list[str]] = {}
    """The paths under options such as `modules` and `srcDir`, as they are written unless they are absolute."""
    imports: list[str] = []
    """The relative modules that it loads, which may hold more of it."""


def read_config(text: str, path: str, package: str) -> Config:
    """Read the file at `path`, which is JavaScript, TypeScript or JSON. Relative paths start at `package`."""
    is_json = text.lstrip().startswith("{")
    source = (f"({text})" if is_json else text).encode()
    try:
        return _ConfigReader(source, path, package).read(parse("typescript", source).root_node)
    except Unparsable:
        return Config()


def from_root(written: str, folder: str) -> str | None:
    """Return where a path of a configuration is in the repository, if a relative one starts at `folder`."""
    if written.startswith(_ROOT):
        return join("", written[1:])
    return join(folder, written.removeprefix("<rootDir>"))


class _ConfigReader:
    def __init__(self, source: bytes, path: str, package: str) -> None:
        self._source, self._path, self._package = source, path, package
        self._config = Config()
        self._declared: dict[str, Node] = {}
        self._steps = 0

    def read(self, root: Node) -> Config:
        nodes = [root]
        for node in nodes:
            nodes += node.named_children
            if node.type == "function_declaration":
                self._declared.setdefault(self._field(node, "name"), node)
            elif node.type == "variable_declarator" and (value := node.child_by_field_name("value")):
                self._declared.setdefault(self._field(node, "name"), value)
        for node in nodes:
            self._read_list(node)
        for node in nodes:
            self._read_node(node)
        return self._config

    def _read_list(self, node: Node) -> None:
        if node.type == "pair" and (key := unquoted(self._field(node, "key"))) in _LISTS:
            value = self._resolved(node.child_by_field_name("value"))
            items = children(value) if value is not None and value.type == "array" else [value]
            self._config.lists.setdefault(key, []).extend(filter(None, (self._string(item, {}) for item in items)))

    def _read_node(self, node: Node) -> None:
        kind, field = node.type, node.child_by_field_name
        if kind in ("pair", "variable_declarator"):
            key = unquoted(self._field(node, "key") or self._field(node, "name"))
            if key in _ALIAS_TABLES:
                self._read_table(field("value"))
            elif key == "moduleNameMapper":
                for pattern, target in self._entries(field("value")):
                    self._add_pattern(self._config.test_aliases, self._key(pattern).replace("\\\\", "\\"), target)
        elif kind == "assignment_expression":
            if self._field(node, "left").endswith(".alias"):
                self._read_table(field("right"))
            elif found := _ASSIGNED_ALIAS.search(self._field(node, "left")):
                self._add_prefix(found[1] or found[2], field("right"))
        elif kind == "import_statement":
            self._add_import(field("source"))
        elif kind == "call_expression" and (callee := field("function")) and (passed := children(field("arguments"))):
            name = self._field(callee, "property") or self._text(callee)
            if name == "require":
                self._add_import(passed[0])
            elif name in ("alias", "addWebpackAlias"):
                self._read_table(passed[0])
            elif name == "set" and len(passed) == 2 and _SET_ALIAS.search(self._text(callee)):
                self._add_prefix(self._key(passed[0]), passed[1])

    def _add_import(self, specifier: Node | None) -> None:
        if (written := unquoted(self._text(specifier))).startswith("."):
            self._config.imports.append(written)

    def _read_table(self, table: Node | None) -> None:
        """Read `{name: path}` or `[{find, replacement}]`."""
        table = self._resolved(table)
        for key, target in self._entries(table):
            if (name := self._key(key)).startswith("^"):
                self._add_pattern(self._config.aliases, name.replace("\\\\", "\\"), target)
            elif name != "entries":
                self._add_prefix(name, target)
        for item in children(table) if table is not None and table.type == "array" else ():
            entry = {self._key(key): value for key, value in self._entries(item)}
            find, target = entry.get("find") or entry.get("name"), entry.get("replacement") or entry.get("alias")
            if find is not None and find.type == "regex":
                self._add_pattern(self._config.aliases, self._field(find, "pattern"), target)
            elif find is not None:
                self._add_prefix(self._key(find), target)

    def _entries(self, table: Node | None, depth: int = _DEEPEST) -> Iterator[tuple[Node, Node]]:
        table = self._resolved(table)
        for member in (
            children(table) if table is not None and table.type == "object" and self._may_go_on(depth) else ()
        ):
            key, value = member.child_by_field_name("key"), member.child_by_field_name("value")
            if member.type == "spread_element":
                yield from self._entries(first_child(member), depth - 1)
            elif key is not None and value is not None:
                yield key, value

    def _add_prefix(self, name: str, target: Node | None) -> None:
        """Add an alias of a name and of all below it. webpack's `name$` is that of the name alone."""
        for path in self._targets(target):
            if "*" in name:
                self._config.aliases.setdefault(name, []).append(path)
                continue
            self._config.aliases.setdefault(name.removesuffix("$").rstrip("/"), []).append(path)
            if not name.endswith("$"):
                self._config.aliases.setdefault(name.rstrip("/") + "/*", []).append(f"{path}/*")

    def _add_pattern(self, aliases: dict[str, list[str]], pattern: str, target: Node | None) -> None:
        if found := _SIMPLE_PATTERN.fullmatch(pattern):
            _, before, group, after, end = (part and part.replace("\\", "") for part in found.groups(""))
            for path in self._targets(target):
                if group:
                    aliases.setdefault(f"{before}*{after}", []).append(re.sub(r"\$1|\\+1", "*", path))
                elif end:
                    aliases.setdefault(before + after, []).append(path)
                else:
                    aliases.setdefault(f"{before}{after}*", []).append(f"{path}/*")

    def _targets(self, node: Node | None) -> Iterator[str]:
        """Yield the paths that an alias stands for. A mock is left out, since only tests are given it."""
        node = self._resolved(node)
        for item in children(node) if node is not None and node.type == "array" else [node]:
            written = self._string(item, {})
            if written is None or _STAND_IN.search(written.removeprefix(f"{_ROOT}/{self._package}")):
                continue
            # Vite starts `/src` at its `root`, as Jest does `<rootDir>` at its own.
            roots = self._config.lists.get("rootDir" if written.startswith("<") else "root", [])
            has_root = roots and written.startswith(("/", "<"))
            folder = from_root(roots[0], self._package) if has_root else self._package
            if folder is not None and (path := from_root(written, folder)) is not None:
                yield path

    def _key(self, node: Node) -> str:
        if node.type == "computed_property_name":
            return self._string(first_child(node), {}) or ""
        return unquoted(self._text(node))

    def _resolved(self, node: Node | None) -> Node | None:
        """Return the value of a variable that the file declares, or else the node itself."""
        node = unwrapped(node)
        return unwrapped(self._declared.get(self._text(node), node)) if node and node.type == "identifier" else node

    def _string(self, node: Node | None, arguments: _Arguments, depth: int = _DEEPEST) -> str | None:
        """Work out the string or path that an expression gives, or return None."""
        node = unwrapped(node)
        if node is None or not self._may_go_on(depth):
            return None
        kind, field = node.type, node.child_by_field_name
        if kind in ("string", "string_fragment"):
            return unquoted(self._text(node)) if kind == "string" else self._text(node)
        if kind == "template_string" or (kind == "binary_expression" and self._field(node, "operator") == "+"):
            parts = [self._string(part, arguments, depth - 1) for part in children(node)]
            return None if None in parts else "".join(filter(None, parts))
        if kind in ("template_substitution", "spread_element", "await_expression", "return_statement"):
            return self._string(first_child(node), arguments, depth - 1)
        if kind in ("call_expression", "new_expression"):
            return self._call(node, arguments, depth - 1)
        if (text := self._text(node)) in arguments:
            return arguments[text]
        if text in _OWN_FOLDER or text in _OWN_FILE:
            return f"{_ROOT}/{self._path if text in _OWN_FILE else folder_of(self._path)}"
        if kind == "member_expression":
            name = self._field(node, "property")
            values = (value for key, value in self._entries(field("object")) if self._key(key) == name)
            return self._string(
                field("object") if name in ("pathname", "href") else next(values, None), arguments, depth - 1
            )
        return self._string(self._declared.get(text), arguments, depth - 1) if kind == "identifier" else None

    def _call(self, node: Node, arguments: _Arguments, depth: int) -> str | None:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        name = self._text(callee).rpartition(".")[2]
        passed = [self._string(item, arguments, depth) for item in children(node.child_by_field_name("arguments"))]
        function = self._resolved(callee)
        if function is not None and (function.type in FUNCTIONS or function.type == "function_declaration"):
            return self._result_of(function, passed, depth)
        if None in passed:
            return None
        parts = [part for part in passed if part is not None]
        if name == "cwd":
            return f"{_ROOT}/{self._package}"
        if name == "dirname" and parts:
            return f"{parts[0]}/.."
        if name == "URL" and len(parts) == 2:
            return f"{parts[1]}/../{parts[0]}"
        if self._text(callee) == "require.resolve":
            return f"{_ROOT}/{folder_of(self._path)}/{parts[0]}" if parts and parts[0].startswith(".") else None
        # `join`, `resolve`, `fileURLToPath` and most helpers that are made of them put their arguments together.
        _, root, rest = "/".join(parts).rpartition(_ROOT)
        return root + rest or None

    def _result_of(self, function: Node, passed: list[str | None], depth: int) -> str | None:
        only, body = function.child_by_field_name("parameter"), function.child_by_field_name("body")
        parameters = [only] if only else children(function.child_by_field_name("parameters"))
        names = [self._field(parameter, "pattern") or self._text(parameter) for parameter in parameters]
        arguments = dict(zip(names, passed, strict=False))
        if names and names[-1].startswith("..."):
            arguments[names[-1][3:]] = "/".join(filter(None, passed[len(names) - 1 :]))
        if body is not None and body.type == "statement_block":
            body = next((statement for statement in children(body) if statement.type == "return_statement"), None)
        return self._string(body, arguments, depth)

    def _may_go_on(self, depth: int) -> bool:
        """Count a step. Variables that each name others several times would take exponential time."""
        self._steps += 1
        return depth > 0 and self._steps < _MOST_STEPS

    def _field(self, node: Node, name: str) -> str:
        return self._text(node.child_by_field_name(name))

    def _text(self, node: Node | None) -> str:
        return "" if node is None else self._source[node.start_byte : node.end_byte].decode(errors="replace")
