"""The values that pytest passes to a test or a fixture: what the fixture of each parameter's name returns or yields."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ....core.code import Part as TestPart
from ...extraction.expressions import Defined
from ...extraction.facts import FILE_SCOPE
from ...linking.files import Entity, File
from ...linking.interfaces import Part
from ...linking.memo import memoized
from ...linking.values import Values
from ..testing import folders_above
from .statements import YIELDED


class FixtureValues(Part):
    @memoized
    def given_to(self, function: Entity, parameter: str) -> Values:
        """Return the value of the nearest fixture that a parameter names. One that has a `name=` is not found."""
        harness = function.definition.harness
        if harness is None or parameter not in harness.needs:
            return ()
        for file, scope in self._scopes(function):
            for binding in reversed(self.project.bindings(file, scope, parameter)):
                if type(binding.value) is not Defined:
                    return ()  # It is imported, and hides those further out.
                fixture = file.entities[binding.value.definition]
                if fixture is not function and _is_fixture(fixture):
                    yielded = self.names.bound_to(file, fixture.definition.scope, YIELDED)
                    return yielded or self.calls.returns(fixture)
        return ()

    def _scopes(self, function: Entity) -> Iterator[tuple[File, int]]:
        """Yield the scopes whose fixtures a function sees, the nearest first."""
        yield function.file, function.definition.outer_scope
        yield function.file, FILE_SCOPE
        for folder in folders_above(function.file.path):
            if conftest := self.project.file(posixpath.join(folder, "conftest.py")):
                yield conftest, FILE_SCOPE


def _is_fixture(function: Entity) -> bool:
    harness = function.definition.harness
    return harness is not None and harness.part in (TestPart.FIXTURE, TestPart.SETUP) and not harness.name
