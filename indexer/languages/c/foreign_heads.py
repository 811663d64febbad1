"""The functions whose head is written by a macro from another file. Only linking can tell what such a one is called."""

from __future__ import annotations

from collections.abc import Iterator

from ...extraction.expressions import Applied, Defined, Special, last_name
from ...extraction.facts import FILE_SCOPE, NONE
from ...linking.files import Entity, File
from ...linking.interfaces import Part
from ...linking.memo import memoized
from .forms import DEFINED_NAME, HEADS, INTERNAL, MACRO
from .modules import ProbeFile

_MOST_WORDS = 6


class ForeignHeads(Part):
    """The search for the `HANDLER(blink) {...}` that defines `blink`, `on_blink` or `blink_handler`."""

    def named(self, name: str, user: File) -> list[Entity]:
        """Return the functions of that name that the file `user` can call."""
        found = self._named(name)
        if type(user) is ProbeFile:
            user.passed_over.update(function.file.path for function, _ in found)
        return [function for function, is_static in found if function.file is user or not is_static]

    @memoized
    def _named(self, name: str) -> tuple[tuple[Entity, bool], ...]:
        words = name.split("_")
        spans = ((start, end) for end in range(len(words) + 1) for start in range(end))
        arguments = ["_".join(words[start:end]) for start, end in spans] if len(words) <= _MOST_WORDS else [name]
        heads = (head for argument in dict.fromkeys(arguments) for head in self._heads(HEADS + argument))
        return tuple((head, is_static) for head in heads for made, is_static in self.true_names(head) if made == name)

    def _heads(self, key: str) -> Iterator[Entity]:
        for file in filter(None, map(self.project.file, self.project.paths_mentioning(key))):
            bound = (binding.value for binding in self.project.bindings(file, FILE_SCOPE, key))
            yield from (file.entities[value.definition] for value in bound if type(value) is Defined)

    def true_names(self, head: Entity) -> list[tuple[str, bool]]:
        """Return the names that a head's macro may give it, each with whether it makes the function static."""
        use, found = head.definition.value, []
        if type(use) is not Applied:
            return []
        for macro in self.project.named(last_name(use)):
            written = macro.definition
            if macro.kind is not MACRO or written.scope == NONE:
                continue
            given = {
                taken.name: last_name(passed) for taken, passed in zip(written.parameters, use.arguments, strict=False)
            }
            for binding in self.project.bindings(macro.file, written.scope, DEFINED_NAME):
                if type(pasted := binding.value) is Special:
                    pieces = map(last_name, pasted.operands)
                    found.append(("".join(given.get(piece, piece) for piece in pieces), pasted.text == INTERNAL))
        return found
