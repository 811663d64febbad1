"""The values that pytest passes to a test or a fixture: what the fixture of each parameter's name returns or yields."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ....core.code import Part as TestPart
from ...extraction.expressions import Defined, Imported
from ...extraction.facts import FILE_SCOPE, WILDCARD
from ...linking.files import Entity, File
from ...linking.interfaces import Part
from ...linking.memo import memoized
from ...linking.values import Values
from ...selection import is_test
from ..testing import folders_above
from .statements import YIELDED


class FixtureValues(Part):
    """The part that finds the fixture behind a parameter."""

    @memoized
    def given_to(self, function: Entity, parameter: str) -> Values:
        if (fixture := self.named_by(function, parameter)) is None:
            return ()
        return self.names.bound_to(fixture.file, fixture.definition.scope, YIELDED) or self.calls.returns(fixture)

    def named_by(self, function: Entity, parameter: str) -> Entity | None:
        """Return the nearest fixture that a parameter names. One that has a `name=` is not found."""
        for file, scope in self._scopes(function) if _needs(function, parameter) else ():
            for binding in reversed(self.project.bindings(file, scope, parameter)):
                if type(binding.value) is not Defined:
                    return None  # It is imported, and hides those further out.
                fixture = file.entities[binding.value.definition]
                if fixture is not function and _is_fixture(fixture):
                    return fixture
        return None

    def is_from_plugin(self, function: Entity, parameter: str) -> bool:
        """Tell whether nothing near a test provides its parameter, so that pytest, a plugin or `mock.patch` does."""
        if not _needs(function, parameter) or not is_test(function.file.path):
            return False
        near = (
            binding
            for file, scope in self._scopes(function)
            for name in (parameter, WILDCARD)
            for binding in self.project.bindings(file, scope, name)
        )
        return not self.named_by(function, parameter) and not any(type(bound.value) is Imported for bound in near)

    def _scopes(self, function: Entity) -> Iterator[tuple[File, int]]:
        """Yield the scopes whose fixtures a function sees, the nearest first."""
        yield function.file, function.definition.outer_scope
        yield function.file, FILE_SCOPE
        for folder in folders_above(function.file.path):
            if conftest := self.project.file(posixpath.join(folder, "conftest.py")):
                yield conftest, FILE_SCOPE


def _needs(function: Entity, parameter: str) -> bool:
    harness = function.definition.harness
    return harness is not None and parameter in harness.needs


def _is_fixture(function: Entity) -> bool:
    harness = function.definition.harness
    return harness is not None and harness.part in (TestPart.FIXTURE, TestPart.SETUP) and not harness.name
