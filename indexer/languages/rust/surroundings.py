from __future__ import annotations

import re

from tree_sitter import Node, Range

from ...extraction.parsing import parse
from ..surroundings_reader import Effect, SurroundingsReader, span_of

_ATTRIBUTE = re.compile(r"#!?\s*\[\s*([\w:]+)\s*(.*)]", re.DOTALL)
_IDLE = re.compile(r"allow|warn|deny|expect|doc|rustfmt.*|clippy.*")
_MOST_MACROS = 200


class RustSurroundings(SurroundingsReader):
    blocks = "mod_item impl_item trait_item foreign_mod_item declaration_list"
    same_library = ("std core alloc", "crate self super")
    # They stand beside their item in the tree, and `walk` reads them.
    idle_attributes = r".*"
    builtins = "Self Some None Ok Err Option Result Vec String Box drop print println panic assert assert_eq"
    builtin_origins = r"(?:std|core|alloc)::(?:string|vec|boxed|option|result|mem)::"

    _macro: Node | None = None
    _macros_read = 0

    def on_use_declaration(self, node: Node) -> None:
        self.bind_paths(self.field(node, "argument"), "::", node, self._block_of(node))

    def on_extern_crate_declaration(self, node: Node) -> None:
        if alias := self.field(node, "alias"):
            self.bind(alias, self.field(node, "name"), node)

    def walk(self, block: Node, depth: int = 0) -> None:
        """Apply each outer attribute to the item after it, and then walk as usual."""
        pending: list[Node] = []
        for item in block.named_children:
            if item.type == "attribute_item":
                pending.append(item)
            elif pending and not item.is_extra:
                # The text of any other item includes its attributes, so only what is inside it needs them.
                is_bare = item.type in ("impl_item", "macro_invocation", "foreign_mod_item")
                inside = item if is_bare else item.type != "function_item" and item.child_by_field_name("body")
                for attribute in pending if inside else ():
                    self._apply(attribute, span_of(inside or item))
                pending = []
        super().walk(block, depth)

    def on_inner_attribute_item(self, node: Node) -> None:
        self._apply(node, self._block_of(node))

    def on_mod_item(self, node: Node) -> None:
        said = self.text(node.children[0]) if node.children[0].type == "visibility_modifier" else "private"
        if said != "pub" and (body := node.child_by_field_name("body")):
            self.access.append(Effect("", f"in a {said} module", span_of(node)[:1], span_of(body)))

    def on_impl_item(self, node: Node) -> None:
        if (trait := node.child_by_field_name("trait")) and (body := node.child_by_field_name("body")):
            self.add_attribute("bases", trait, span_of(body))

    def on_macro_invocation(self, node: Node) -> None:
        """Read `cfg_if!`, and macros such as `cfg_unix!` that put a condition on the items inside them."""
        name, tokens = self.field(node, "macro").rpartition(":")[2], node.children[-1]
        if name == "cfg_if":
            bodies = [child for child in tokens.children if child.type == "token_tree" and self._opens(child)]
            starts = [tokens.start_byte + 1, *(body.end_byte for body in bodies)]
            heads = [range(start, body.start_byte) for start, body in zip(starts, bodies, strict=False)]
            tests = ["".join(re.findall(r"(?s)cfg\s*\((.*)\)", self.text(head))) for head in heads]
            self.add_branches(zip(tests, (head[-1:] for head in heads), map(span_of, bodies), strict=True))
        elif name.startswith("cfg_") and self._opens(tokens):
            bodies = [tokens]
            self.conditions.append(Effect("", name, span_of(node)[:1], span_of(tokens)))
        else:
            return
        outer, self._macro = self._macro, self._macro or node
        for body in bodies:
            self._macros_read += 1
            if self._macros_read <= _MOST_MACROS and body.child_count > 2:
                first, last = body.children[0], body.children[-1]
                inside = Range(first.end_point, last.start_point, first.end_byte, last.start_byte)
                self.walk(parse("rust", self.source, [inside]).root_node)
        self._macro = outer

    def _opens(self, node: Node) -> bool:
        return self.source.startswith(b"{", node.start_byte)

    def _block_of(self, node: Node) -> range:
        block = node.parent
        if block and block.parent is None and self._macro:
            block = self._macro.parent
        return span_of(block) if block and block.parent else self.everywhere

    def _apply(self, node: Node, scope: range) -> None:
        found = _ATTRIBUTE.match(self.text(node))
        if found and found[1] == "cfg":
            self.conditions.append(Effect("", found[2], span_of(node), scope))
        elif found and not _IDLE.fullmatch(found[1]):
            self.add_attribute(found[1], node, scope)


READER = RustSurroundings
