from __future__ import annotations

import re

from tree_sitter import Node

from ..surroundings_reader import ANY_NAME, Effect, SurroundingsReader, span_of

_BUILD_LINE = re.compile(rb"^//go:build[ \t]+(.*)", re.MULTILINE)
_OLD_BUILD_LINE = re.compile(rb"^//[ \t]*\+build[ \t]+(.*)", re.MULTILINE)
_SUFFIXES = re.compile(
    r"(?:_(aix|android|darwin|dragonfly|freebsd|hurd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows"
    r"|zos))?(?:_(386|amd64|arm|arm64|loong64|mips|mipsle|mips64|mips64le|ppc64|ppc64le|riscv64|s390x|wasm))?"
    r"(?:_(test))?\.go$"
)
# What a path has around its package's usual name, as in "gopkg.in/yaml.v3" and "github.com/mattn/go-isatty".
_AFFIXES = re.compile(r"[./]v\d+$|[.-]go$|(?<=/)go-(?=[^/]*(?:/v\d+)?$)")


class GoSurroundings(SurroundingsReader):
    blocks = "import_declaration import_spec_list block statement_list"
    branches = "if_statement"
    library = r"golang\.org/x/[\w-]+|gopkg\.in/[\w/-]+|[\w-]+\.[\w.-]+(?:/[\w.-]+){0,2}|\w*"

    def on_package_clause(self, node: Node) -> None:
        if found := _BUILD_LINE.search(self.source, 0, node.start_byte):
            self._constrain(found[1].decode(), range(*found.span()))
        for old in () if found else _OLD_BUILD_LINE.finditer(self.source, 0, node.start_byte):
            self._constrain(" || ".join(old[1].decode().split()).replace(",", " && "), range(*old.span()))
        if suffixes := _SUFFIXES.search(self.path):
            for suffix in filter(None, suffixes.groups()):
                self._constrain(suffix, span_of(node))

    def _constrain(self, test: str, shown: range) -> None:
        self.conditions.append(Effect("", test, shown, self.everywhere))

    def on_import_spec(self, node: Node) -> None:
        path, alias = self.field(node, "path")[1:-1], self.field(node, "name")
        if alias == ".":
            self.bind(ANY_NAME, f"{path}.{ANY_NAME}", node)
        elif alias != "_":
            self.bind(alias or _AFFIXES.sub("", path).rpartition("/")[2].replace("-", ""), path, node)

    def on_function_declaration(self, node: Node) -> None:
        if self.field(node, "name") == "init":
            self.walk(node)

    def on_assignment_statement(self, node: Node) -> None:
        for name in self.field(node, "left").split(","):
            self.rebindings.append(Effect(re.split(r"[.\[]", name)[0].strip(), "", span_of(node), self.everywhere))


READER = GoSurroundings
