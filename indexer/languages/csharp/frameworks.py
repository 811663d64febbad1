"""The definitions that ASP.NET, Unity, XAML, Razor and source generators call by convention."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....core.code import Doubt, SymbolKind
from ...extraction.facts import DECLARATION
from ...linking.files import Entity, File
from ...linking.interfaces import AS_VALUE, Part
from ...linking.memo import TooDeep, memoized
from ...linking.values import Foreign, Instance, in_repository
from ...selection import is_test
from . import forms
from .names import CSharpModules
from .types import CSharpOverrides, CSharpTypes, is_interface

_FOUND_BY_NAME = re.compile(r"\w*(?:Controller|ViewComponent|Middleware)|Startup\w*")
# Unity and Web Forms call these even if they are private or static.
_MESSAGE = re.compile(
    r"On[A-Z]\w*|Awake|Start|(?:Fixed|Late)?Update|Reset|CreateGUI|ShowButton|(?:Page|Application|Session)_\w+"
)
_BINDERS = ("TryParse", "BindAsync")


class FrameworkCalls(Part):
    """The rules that depend on a member's class. Those that need only its name are in `conventions.py`."""

    modules: CSharpModules
    types: CSharpTypes
    overrides: CSharpOverrides

    def entry_points(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield the line and the name of each member that outside code may call."""
        for member in file.entities:
            if (cls := member.parent) and cls.is_type and not member.is_type:
                try:
                    is_called = self._is_called(member, self.modules.whole(cls))
                except TooDeep:
                    is_called = True
                if is_called:
                    yield member.definition.line, Doubt.ENTRY_POINT, member.name

    def _is_called(self, member: Entity, cls: Entity) -> bool:
        if member.has(forms.OVERRIDE) or member.has(forms.EXPLICIT):
            return not in_repository(self.overrides.overridden(member))
        is_public = not (member.has(forms.PRIVATE) or member.has(forms.PROTECTED))
        if member.kind is SymbolKind.CONSTRUCTOR:
            # A container may find a class by its base, and then construct it.
            return member.has(forms.STATIC) or (is_public and (self._is_registered(cls) or self._is_scanned_for(cls)))
        if member.kind is not SymbolKind.METHOD:
            return False
        if member.has(forms.PARTIAL) and not member.has(DECLARATION) and not self.overrides.declarations(member):
            return True  # A generator declares it, and writes its calls.
        if self._is_registered(cls) and (is_public or member.has(forms.STATIC)):
            return True
        if is_public and cls.has(forms.PARTIAL) and not member.has(forms.STATIC) and self._bases(cls):
            return True  # Another part may be the one that names the outside base.
        if _MESSAGE.fullmatch(member.name) and not all(map(is_interface, self._bases(cls))):
            return True
        return is_public and member.has(forms.STATIC) and self._is_static_hook(member, cls)

    def _is_scanned_for(self, cls: Entity) -> bool:
        """Tell whether a class has an outside base, or any base in a repository that searches its assemblies."""
        has_base = bool(in_repository([base.of for base in self.types.ancestors(cls) if type(base) is Instance]))
        return bool(self._bases(cls)) or (has_base and self._scans_assemblies())

    @memoized
    def _scans_assemblies(self) -> bool:
        return not all(map(is_test, self.project.paths_mentioning(forms.SCANS_ASSEMBLIES)))

    def _is_static_hook(self, method: Entity, cls: Entity) -> bool:
        """Tell whether a static method binds a request, serves an attached property or implements an interface's."""
        if method.name in _BINDERS:
            return True
        if method.name.startswith(("Get", "Set")) and self.members.own(cls, f"{method.name[3:]}Property", AS_VALUE):
            return True
        # An interface with static members takes the type that implements it, as `IParsable<TSelf>` does.
        arguments = (value for base in self._bases(cls) if is_interface(base) for of in base.arguments for value in of)
        return any(type(value) is Instance and value.of is cls for value in arguments)

    @memoized
    def _is_registered(self, cls: Entity) -> bool:
        """Tell whether a framework may find a class by its name, its attributes or its markup."""
        self.project.definition(cls)  # The other parts are found by their name, so they need no key of their own.
        return bool(_FOUND_BY_NAME.fullmatch(cls.name)) or any(
            part.has(forms.REGISTERED) or part.file.path.endswith(".razor.cs") for part in self.modules.parts(cls)
        )

    @memoized
    def _bases(self, cls: Entity) -> tuple[Foreign, ...]:
        """Return the ancestors of a class that neither the repository nor the library stub has."""
        return tuple(base for base in self.types.ancestors(cls) if type(base) is Foreign)
