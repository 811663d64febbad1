"""The objects that the C++ library constructs for its caller, as `make_unique` and `emplace` do."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from ...extraction.facts import Site
from ...linking.files import Entity, File, site_point
from ...linking.interfaces import Part
from ...linking.values import Bound, Instance, Value, Values, argument, entity_of, union

# Each with the number of leading arguments that it does not pass on to the constructor.
_FACTORIES = {"make_unique": 0, "make_shared": 0, "make_optional": 0, "allocate_shared": 1}
_EMPLACES_AT_POSITION = frozenset({"vector", "deque", "list"})


class Constructions(Part):
    """The library's functions that forward their arguments to a constructor."""

    def forwarded(self, callee: Value, file: File, site: Site) -> Iterator[tuple[Entity, Site]]:
        """Yield each class that a call constructs, with the site as its constructor sees it."""
        function = entity_of(callee)
        if function is None or not function.is_library:
            return
        made, skipped = self._made_by(callee, function.name, file, site)
        for value in made:
            if isinstance(value, Instance):
                yield value.of, replace(site, arguments=site.arguments[skipped:], type_arguments=())

    def _made_by(self, callee: Value, name: str, file: File, site: Site) -> tuple[Values, int]:
        point = site_point(file, site)
        if name in _FACTORIES:
            return self.types.resolve(next(iter(site.type_arguments), None), point), _FACTORIES[name]
        if name == "construct_at" and site.arguments:
            return union(argument(place, 0) for place in self.evaluator.evaluate(site.arguments[0], point)), 1
        if "emplace" not in name or not isinstance(callee, Bound) or not isinstance(callee.receiver, Instance):
            return (), 0
        container = callee.receiver
        if keyed := self.types.library_arguments(container, "map"):
            return keyed[1] if len(keyed) > 1 and (name == "try_emplace" or len(site.arguments) == 2) else (), 1
        takes_position = name == "emplace" and container.of.name in _EMPLACES_AT_POSITION
        return dict(callee.type_map).get("T", ()), int(takes_position)
