"""Which of PHP's sites leave no doubt, and which names a site may use without writing them."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ....core.code import Doubt, Edge, Unexplained
from ...extraction.expressions import Imported, Member, Special
from ...extraction.facts import CALLING, Site
from ...linking.accounting import Accounting
from ...linking.files import Entity, File, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE
from ...linking.memo import TooDeep, memoized
from ...linking.values import Instance, in_repository
from ...precise.records import PreciseCall
from .forms import COMPUTED, PATTERN
from .usage import UsageInference
from .values import UNSURE, is_magic


class PhpAccounting(Accounting):
    """PHP checks declared types as it runs. Documented and inferred ones are `UNSURE`, and leave a doubt."""

    usage: UsageInference

    def unexplained(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], precise: Iterable[PreciseCall]
    ) -> Unexplained:
        found = super().unexplained(file, edges, too_deep, precise)
        for line, doubt, name in sorted(set(self._unwritten(file))):
            names = found.setdefault(doubt, {})
            names[name] = sorted({*names.get(name, ()), line})
        return found

    def _unwritten(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        """Yield what a computed name may mean, and the names that a passed-over file also defines."""
        for site in file.facts.sites:
            target, point = site.target, site_point(file, site)
            if type(target) is Member and type(target.owner) is Imported:
                if UNSURE in self.evaluator.denote(target, point, AS_VALUE):
                    yield site.line, Doubt.UNRESOLVED, target.name.lower()
            elif type(target) is Special and target.form == PATTERN:
                yield site.line, Doubt.BUILT, target.text
            elif type(target) is Special and target.form == COMPUTED:
                try:
                    classes = self.usage.classes_of(self.evaluator.evaluate(target.operands[0], point))
                    names = [name for cls in classes for name in self._method_names(cls)]
                except TooDeep:
                    names = []
                yield from ((site.line, Doubt.MEMBER, name) for name in names)

    @memoized
    def _method_names(self, cls: Entity) -> tuple[str, ...]:
        """Return the names of the methods of a class and its subtypes, with those that they inherit."""
        lineages = (self.types.lineage(Instance(subtype)) for subtype in (cls, *self.usage.subtypes(cls)))
        holders = in_repository({base.of for lineage in lineages for base in lineage if isinstance(base, Instance)})
        keys = (key for holder in holders for key in self.project.names(holder.file, holder.definition.scope))
        return tuple({key.removesuffix("()") for key in keys if key.endswith("()")})

    def leaves_project(self, file: File, site: Site) -> bool:
        """Let a full name that no file defines be one from outside."""
        is_global = type(site.target) is Member and type(site.target.owner) is Imported
        return is_global or super().leaves_project(file, site)

    def is_sure(self, file: File, site: Site, member: Member) -> bool:
        if type(member.owner) is Imported:
            return True
        point = site_point(file, site)
        found = self.evaluator.denote(member, point, AS_CALLEE if site.kind in CALLING else AS_VALUE)
        return UNSURE not in found and not any(map(is_magic, found))
