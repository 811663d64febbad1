"""What PHP code may use without writing its name: by a computed name, or by handing a class to a library."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from ....core.code import ANY_TYPE, ComputedCall, Doubt, Unexplained
from ...extraction.expressions import RECEIVER, Builtin, Imported, Member, Result, Special, last_name
from ...extraction.facts import CALLING, CONSTRUCTS, Site, grouped
from ...linking.accounting import Accounting
from ...linking.computed import computed_call_doubts
from ...linking.files import Entity, File, site_point
from ...linking.interfaces import AS_VALUE, Part
from ...linking.memo import TooDeep
from ...linking.values import External, Foreign, Values, entity_of
from ...selection import is_test
from . import forms
from .usage import UsageInference
from .values import UNSURE, Shape, is_array, is_object, named_by

# PHP's and Laravel's functions and classes that call the methods of what they are given.
_CALLING_METHODS = frozenset(
    "get_class_methods stream_filter_register stream_wrapper_register ReflectionClass ReflectionObject "
    "broadcast dispatch dispatch_sync event".split()
)

_Doubted = tuple[Doubt, str]


class UnwrittenUses(Part):
    """The part that finds the doubts which no word of a file gives away."""

    accounting: Accounting
    usage: UsageInference

    def in_file(self, file: File, written: Unexplained) -> Unexplained:
        """Return these doubts, given those about the file's words."""
        in_test, found = is_test(file.path), []
        for index, site in enumerate(file.facts.sites):
            with suppress(TooDeep):
                found += ((site.line, *doubted) for doubted in self._computed(file, site, in_test))
                # What a test hands to its runner is mocked or compared.
                classes = () if in_test else self._handed_over(file, index, written)
                found += ((site.line, Doubt.PASSED, cls.id) for cls in classes if not cls.is_library)
        # A framework reads a class with an attribute or an annotation, as a serializer does an entity.
        marked = (
            cls for cls in file.entities if cls.is_type and _is_marked(cls, written, Doubt.DECORATED, Doubt.ENTRY_POINT)
        )
        return grouped([*found, *((cls.definition.line, Doubt.PASSED, cls.id) for cls in marked)])

    def _computed(self, file: File, site: Site, in_test: bool) -> Iterator[_Doubted]:
        """Yield what a computed name or a word in a template may mean, and a name that several files define."""
        target, point = site.target, site_point(file, site)
        form = target.form if type(target) is Special else ""
        if type(target) is Member and type(target.owner) is Imported:
            if UNSURE in self.evaluator.denote(target, point, AS_VALUE):
                yield Doubt.UNRESOLVED, target.name.lower()
        elif site.kind is CONSTRUCTS and form in (forms.DYNAMIC_CLASS, forms.STATIC_TYPE.form):
            classes = self.usage.classes_of(self.evaluator.evaluate(target, point))
            yield from ((Doubt.PATH, subtype.name) for cls in classes for subtype in self.usage.subtypes(cls))
        elif type(target) is Special and form in (forms.PATTERN, forms.MENTIONED):
            doubt = Doubt.BUILT if form == forms.PATTERN else Doubt.STRING
            yield from ((doubt, target.text), (doubt, target.text.lower()))
        elif type(target) is Special and form in (forms.COMPUTED, forms.COMPUTED_CLASS):
            owners = self.evaluator.evaluate(target.operands[0], point)
            is_known = any(map(is_object, owners))
            if call := ComputedCall.parse(target.text):
                receivers = [cls.id for cls in self.usage.classes_of(owners)]
                # A closure that is bound to a known class, or reflection, sees what is private.
                found = [*computed_call_doubts(file, site.line, receivers, replace(call, sees_hidden=True))]
                if not is_known or UNSURE in owners:
                    found += computed_call_doubts(file, site.line, None, call)
                yield from ((doubt, name) for _, doubt, name in found)
            elif not (is_known or in_test):  # A test takes such names from its own strings.
                yield Doubt.BUILT, ANY_TYPE

    def _handed_over(self, file: File, index: int, written: Unexplained) -> Iterable[Entity]:
        """Return the classes that a site gives to a library: as arguments, or in an array that configures it."""
        site = file.facts.sites[index]
        target, point = site.target, site_point(file, site)
        if type(target) is Special and target.form == forms.LISTED:
            cls = self.names.class_around(point)
            is_read_outside = cls is None or _is_marked(cls, written, Doubt.FOREIGN_BASE)
            return self._classes_in(self.evaluator.evaluate(target.operands[0], point)) if is_read_outside else ()
        if type(target) is Special and target.form == forms.BARE_NAME:
            call = target.operands[0]
            is_handed = type(call) is Result and self._may_call_library(file, call.site)
            return [cls for cls in self.project.named(target.text) if cls.is_type] if is_handed else ()
        if site.kind not in CALLING or not site.arguments or last_name(target) in forms.MAKING_AN_INSTANCE:
            return ()
        arguments = [argument for argument in site.arguments if argument != RECEIVER]
        if type(target) is Member and not self.calls.denoted_at(file, index):
            # Most objects go to unknown receivers as mere data, unlike the names of classes.
            arguments = [argument for argument in arguments if type(argument) is Builtin]
        elif not self._calls_library(file, index):
            return ()
        return [cls for argument in arguments for cls in self._classes_in(self.evaluator.evaluate(argument, point))]

    def _may_call_library(self, file: File, index: int) -> bool:
        """Tell whether a call goes to a library, or to a receiver of which nothing is known."""
        is_unknown = type(file.facts.sites[index].target) is Member and not self.calls.denoted_at(file, index)
        return is_unknown or self._calls_library(file, index)

    def _calls_library(self, file: File, index: int) -> bool:
        """Tell whether a call goes to a library that may call the methods of its arguments."""
        site = file.facts.sites[index]
        callees, name = self.calls.denoted_at(file, index), last_name(site.target)
        if any(own and not own.is_library for own in map(entity_of, callees)):
            return False
        if type(site.target) is not Member or name in _CALLING_METHODS:
            return name in _CALLING_METHODS
        if type(site.target.owner) is Imported:
            return site.kind is CONSTRUCTS and not all(map(self.accounting.is_standard, callees))
        if not any(type(callee) is External for callee in callees):
            return False
        owners = self.evaluator.evaluate(site.target.owner, site_point(file, site))
        return not all(map(self.accounting.is_standard, filter(is_object, owners)))

    def _classes_in(self, values: Values) -> Iterator[Entity]:
        """Yield the classes that values are instances or names of, with those in arrays."""
        for value in values:
            if not (isinstance(value, Shape | Foreign) and is_array(value)):
                yield from self.usage.classes_of(named_by(value))
            elif not any(map(entity_of, values)):  # A callable array names its one method.
                yield from (cls for items in value.arguments for cls in self._classes_in(items))


def _is_marked(cls: Entity, written: Unexplained, *doubts: Doubt) -> bool:
    return any(cls.definition.line in written.get(doubt, {}).get(cls.name, ()) for doubt in doubts)
