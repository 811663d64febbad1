"""What stays in doubt in TypeScript and JavaScript, beyond the rules that all languages share."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....core.code import Doubt, SymbolKind
from ...extraction.expressions import Element, Expression, Member, Name, Special, Typed, Unknown
from ...extraction.facts import Site
from ...linking.accounting import Accounting
from ...linking.files import Entity, File, site_point
from ...linking.memo import TooDeep
from .frameworks import VueInstances
from .structural import Structures
from .vocabulary import Form, Modifier

# The components that a framework renders because of where they are.
_ROUTED = re.compile(r"(?:^|/)(?:pages/|layouts/|\+[^/]*$|(?:app|error)\.vue$)")


class TypeScriptAccounting(Accounting):
    """Names in Vue templates, routed components, and the methods of objects that are handed to other code."""

    structures: Structures
    vue: VueInstances

    def leaves_project(self, file: File, site: Site) -> bool:
        return not self._is_template_name(file, site) and super().leaves_project(file, site)

    def _why_unresolved(self, file: File, site: Site) -> Doubt:
        return Doubt.MEMBER if self._is_template_name(file, site) else super()._why_unresolved(file, site)

    def _foreign_bases(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        yield from super()._foreign_bases(file)
        for entity in file.entities:
            if (entity.has(Modifier.COMPONENT) and _ROUTED.search(file.path)) or self._is_handed_out(entity):
                yield entity.definition.line, Doubt.ENTRY_POINT, entity.name

    def _is_template_name(self, file: File, site: Site) -> bool:
        return type(site.target) is Name and self.vue.is_template_name(site.target.name, site_point(file, site))

    def _is_handed_out(self, method: Entity) -> bool:
        """Tell whether it is a method of an object that goes to code which the project's own types do not describe."""
        if method.kind is not SymbolKind.METHOD or method.has(Modifier.VUE_MEMBER):
            return False
        if not any(type(wanted) is Member and _is_asked_for(wanted) for wanted in method.definition.bases):
            return False
        try:
            return not self.structures.expected_of(method)
        except TooDeep:
            return True


def _is_asked_for(wanted: Expression) -> bool:
    """Tell whether a contextual type comes from a parameter, a written type or a default export."""
    while True:
        if type(wanted) is Member:
            wanted = wanted.owner
        elif type(wanted) is Element:
            wanted = wanted.of
        elif type(wanted) is Special and wanted.form in (Form.AWAITED, Form.RETURNED):
            wanted = wanted.operands[0]
        else:
            return type(wanted) in (Special, Typed, Unknown)
