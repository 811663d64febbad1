"""The names in Blade's expressions, which PHP's grammar takes for plain text."""

from __future__ import annotations

import re

from tree_sitter import Node

from ...extraction.expressions import Special
from ...extraction.extractor import ExtractorPart
from ...extraction.facts import REFERENCES, Site
from .forms import MENTIONED

_CODE = re.compile(
    rb"(?s)\{\{(?!--).*?(?:\}\}|\Z)|\{!!.*?(?:!!\}|\Z)|@php\b.*?(?:@endphp|\Z)"
    rb'|@\w+ ?\([^\n]*|\s(?:wire)?:[\w.-]+="[^"]*'
)
_NAME = re.compile(rb"(?<![\w$@])[A-Za-z_]\w*")


class TemplateReader(ExtractorPart):
    """The handler of the text outside PHP's tags."""

    read: list[tuple[int, int]]
    """The byte ranges whose words need no further look, to which it adds."""

    def on_markup(self, text: Node) -> None:
        source, line, counted = self.extractor.source, text.start_point[0] + 1, text.start_byte
        for code in _CODE.finditer(source, *text.byte_range):
            self.read.append(code.span())
            for name in _NAME.finditer(source, *code.span()):
                line, counted = line + source.count(b"\n", counted, name.start()), name.start()
                target = Special(MENTIONED, (), name[0].decode())
                self.extractor.sites.append(Site(REFERENCES, target, self.extractor.scope, line, 0, counted))
