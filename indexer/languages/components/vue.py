"""The scanner of Vue's single-file components."""

from __future__ import annotations

from ....core.patterns import regex
from . import pascal_case
from .code_spans import outermost_tokens
from .markup import Block, Role, Use
from .scanning import Element, Scanner

_LONG_FORMS = {"v-bind:": ":", "v-on:": "@", "v-slot:": "#"}
_SLOTS = ("#", "v-slot", "slot-scope")
_OWN_DIRECTIVES = frozenset("bind cloak else else-if for html if is memo model on once pre show slot text".split())
_DIRECTIVE = regex(r"v-([\w-]+)")
_DYNAMIC_ARGUMENT = regex(rb"\[([^\[\]]++)\]")
_PUG_TAG = regex(rb"(?:\n[ \t]*+|(?<=[\w)]: )(?=\w+-|[A-Z])|#\[)([A-Za-z][\w-]*+)(?![=,]|:\S|: ['\"])")
_IS_VALUE = regex(rb"""\s*=\s*["']?(?:vue:)?([A-Za-z][\w-]*)["']?""")
_SAME_NAME = regex(r":(\w+)")
# A tag in lower case is a component unless HTML, SVG or Vue has it.
_NATIVE = frozenset(
    "a abbr address area article aside audio b base bdi bdo blockquote body br button canvas caption cite code col "
    "colgroup data datalist dd del details dfn dialog div dl dt em embed fieldset figcaption figure footer form h1 h2 "
    "h3 h4 h5 h6 head header hgroup hr html i iframe img input ins kbd label legend li link main map mark menu meta "
    "meter nav noscript object ol optgroup option output p param picture pre progress q rp rt ruby s samp script "
    "search section select small source span strong style sub summary sup table tbody td template textarea tfoot th "
    "thead time title tr track u ul var video wbr animate circle clipPath defs desc ellipse filter foreignObject g "
    "image line linearGradient marker mask metadata path pattern polygon polyline radialGradient rect set stop svg "
    "switch symbol text textPath tspan use view math component slot transition".split()
)


class VueScanner(Scanner):
    """Top-level blocks, `{{ }}` and directives."""

    next_construct = regex(rb"<[A-Za-z/!]|\{\{")
    raw_attribute = "v-pre"

    def read_braces(self, role: Role = Role.EXPRESSION) -> None:
        start = self.position
        length = 2 if self.source.startswith(b"{{", start) else 1
        self.add_word("{", start, start + length)
        self.add(role, start + length, end := self.find(b"}" * length, start + length))
        self.close_braces(start, end, length)

    def read_attribute(self, element: Element, name: str, start: int, has_value: bool) -> None:
        end = start + len(name.encode())
        for long, short in _LONG_FORMS.items():
            name = short + name.removeprefix(long) if name.startswith(long) else name
        if not name.startswith((":", "@", "v-", *_SLOTS)):
            super().read_attribute(element, name, start, has_value)
            if name == "is":
                self._add_named_component(end)
            return
        self.add_word(name, start, end)
        if argument := _DYNAMIC_ARGUMENT.search(self.source, start, end):
            self.add(Role.EXPRESSION, *argument.span(1))
        if (directive := _DIRECTIVE.match(name)) and directive[1] not in _OWN_DIRECTIVES:
            self.markup.uses.append(Use(start, "v" + pascal_case(directive[1]), is_tag=False))
        if not has_value:
            if same := _SAME_NAME.fullmatch(name):
                self.add(Role.EXPRESSION, end - len(same[1].encode()), end)
            return
        value = self.plain_value()
        if name == "v-for":
            self._read_loop(element, value)
        elif name.startswith(_SLOTS):
            element.slot = self.add(Role.PATTERNS, value.start, value.stop)
            block = self.add_block(Block(value.start, value.stop, patterns=element.slot))
            if element.name == "template" or name == "slot-scope":  # Then its attributes see the variables too.
                element.blocks.append(block)
        else:
            length = len(self.source[value.start : value.stop].rstrip(b"; \t\n"))
            self.add(Role.HANDLER if name.startswith("@") else Role.EXPRESSION, value.start, value.start + length)

    def component_of(self, tag: str) -> str:
        if tag in _NATIVE or not self.elements:
            return ""
        return tag if "." in tag or (tag[0].isupper() and "-" not in tag) else pascal_case(tag)

    def is_raw(self, element: Element) -> bool:
        if self.elements or element.name != "template":
            return not self.elements or super().is_raw(element)
        if element.attributes.get("lang", "html") == "html":
            return False
        # Of a template in Pug, only the tags are read. The names in the rest are left unexplained.
        for tag in _PUG_TAG.finditer(self.source, self.position, self.find(b"</template", self.position)):
            if (name := tag[1].decode()) not in _NATIVE:
                self.markup.uses.append(Use(tag.start(1), pascal_case(name)))
        return True

    def _add_named_component(self, start: int) -> None:
        """Record the component that the value just read names, as in `is="fare-table"` or `is="vue:fare-table"`."""
        found = _IS_VALUE.fullmatch(self.source, start, self.position)
        if found and (name := self.component_of(found[1].decode())):
            self.markup.uses.append(Use(found.start(1), name))

    def _read_loop(self, element: Element, value: range) -> None:
        """Read `item in items` or `(item, index) of items`."""
        tokens = outermost_tokens(self.source, value.start, value.stop)
        keyword = next((index for index, (_, token) in enumerate(tokens) if token in (b"in", b"of")), 0)
        if not keyword:
            self.add(Role.EXPRESSION, value.start, value.stop)
            return
        middle = tokens[keyword][0]
        start, end = (tokens[0][0] + 1, tokens[keyword - 1][0]) if tokens[0][1] == b"(" else (value.start, middle)
        patterns = self.add(Role.PATTERNS, start, end)
        self.add_word("in", middle, middle + 2)
        subject = self.add(Role.EXPRESSION, middle + 2, value.stop)
        element.blocks.append(self.add_block(Block(element.start, patterns=patterns, subject=subject, is_loop=True)))
