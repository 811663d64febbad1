"""What a C# call reaches: a method, an extension, a constructor, an indexer or a delegate."""

from __future__ import annotations

from collections.abc import Sequence

from ...extraction.expressions import RECEIVER, LambdaParameter, Name
from ...extraction.facts import CONSTRUCTS, Site
from ...linking.calls import BaseCalls, BaseGenerics
from ...linking.files import Entity, File, Point, site_point
from ...linking.memo import memoized
from ...linking.values import (
    FOREIGN,
    Bound,
    Foreign,
    Instance,
    TypeVariable,
    Value,
    Values,
    is_function,
    substitute,
    union,
    union_of,
)
from . import forms
from .candidates import CandidateSearch
from .conversions import MAYBE, Conversions
from .inference import TypeInference
from .matches import Argument, Match
from .names import CSharpModules
from .overloads import OverloadResolution
from .projects import Projects
from .types import CSharpTypes, is_interface
from .values import Function, Path, Typeless, TypeName, library_name


class CSharpCalls(BaseCalls):
    """Calls, whose overloads are narrowed before the lambdas among their arguments are read, and again after."""

    modules: CSharpModules
    candidates: CandidateSearch
    types: CSharpTypes
    conversions: Conversions
    resolution: OverloadResolution
    inference: TypeInference
    projects: Projects

    @memoized
    def shortlist(self, file: File, index: int) -> tuple[list[Match], ...]:
        """Return the candidates that may apply, whatever the call's lambdas return, in the groups that are tried."""
        site, found = file.facts.sites[index], self.candidates.at(file, index)
        if not found:
            return ()
        point = site_point(file, site)
        functions = tuple(filter(_takes_arguments, found.members))
        if not functions and not found.extensions:
            return ()
        arguments = self._arguments(site, point)
        written = [self.types.resolve(argument, point) for argument in site.type_arguments]
        groups = [self.resolution.applicable(functions, arguments, written)]
        has_lambda = any(passed.function for passed in arguments)
        extended = [Argument(self._as_argument(found.receiver), is_receiver=True), *arguments]
        for group in found.extensions:
            if not has_lambda and any(match.rating > MAYBE for match in groups[-1]):
                break
            groups.append(self.resolution.applicable(group, extended, written))
        if any(groups):
            return tuple(filter(None, groups))
        # The code compiles, so if nothing else can be meant, a type has been misjudged.
        owners = self.evaluator.evaluate(RECEIVER, point) if type(site.target) is Name else found.receiver
        if site.kind is not CONSTRUCTS and any(map(self.may_be_foreign, owners)):
            return ()
        paired = [match for callee in functions for match in self.resolution.unrated(callee, arguments, written)]
        return (paired,) if paired else ()

    def may_be_foreign(self, owner: Value) -> bool:
        """Tell whether a value may have members that neither the repository nor the stub shows."""
        if type(owner) is Entity:
            owner = Instance(owner)
        lineage = self.types.supertypes(owner)
        if not (is_interface(owner) or type(owner) is TypeVariable):
            lineage = [base for base in lineage if not is_interface(base)]
        return any(isinstance(base, Foreign | Path) or library_name(base) for base in lineage)

    def _arguments(self, site: Site, point: Point) -> list[Argument]:
        keywords = ("",) * (len(site.arguments) - len(site.keywords)) + site.keywords
        return [
            Argument(self._as_argument(self.evaluator.evaluate(written, point)), keyword, written)
            for written, keyword in zip(site.arguments, keywords, strict=True)
        ]

    def _as_argument(self, values: Values) -> Values:
        if values and type(values[0]) is Path:
            return () if values[0].may_be_member else FOREIGN
        return values

    @memoized
    def chosen(self, file: File, index: int) -> Sequence[Match]:
        """Return the overload that a call reaches, or those that it cannot be told from."""
        groups = self.shortlist(file, index)
        doubtful: list[Match] = []
        for group in groups:
            if (len(group) > 1 or len(groups) > 1) and any(passed.function for passed in group[0].arguments):
                group = self.resolution.with_lambdas(group)
            # Of two extensions with the same parameters, the nearer applies whenever the other does.
            winners = [
                match
                for match in self._nearest(self.resolution.winners(group), file)
                if not any(self.overrides.same_parameters(match.function, other.function) for other in doubtful)
            ]
            # One that only may apply leaves room for a later group, such as an extension that surely does.
            if any(match.rating > MAYBE for match in winners):
                return [*doubtful, *winners]
            doubtful += winners
        return doubtful or (self.resolution.winners(groups[0], with_lambdas=False) if groups else ())

    def _nearest(self, tied: list[Match], file: File) -> list[Match]:
        """Keep, among copies of one extension in several projects, those that the file's project sees best."""
        functions = [match.function for match in tied]
        if len(tied) < 2 or any(function.is_library or not function.has(forms.EXTENSION) for function in functions):
            return tied
        if not all(self.overrides.same_parameters(function, functions[0]) for function in functions):
            return tied
        nearest = self.projects.nearest(functions, self.projects.of(file))
        return [match for match in tied if match.function in nearest]

    def parameter_type(self, file: File, index: int, position: int) -> Values:
        """Return the type to which an argument of a call is converted."""
        found: list[Values] = []
        count = len(file.facts.sites[index].arguments)
        for group in self.shortlist(file, index):
            for match in self.resolution.winners(group, with_lambdas=False):
                at = position + len(match.arguments) - count
                has_lambda = any(passed.function for passed in match.arguments[:at])
                type_map = self.inference.infer(match, at) if has_lambda else match.type_map
                found.append(substitute(match.declared[at], type_map))
            if any(match.rating > MAYBE for match in group):
                break
        return union(found)

    @memoized
    def result(self, file: File, index: int) -> Values:
        found = self.candidates.at(file, index)
        if not found:
            return ()
        if matches := self.chosen(file, index):
            results = [self._result_of(match) for match in matches]
            return union(results) if all(results) else ()
        held = union_of(self.evaluator.held, found.members)
        held = union(self.conversions.natural_type(value) if type(value) is Function else (value,) for value in held)
        if signatures := [signature for value in held if (signature := self.types.signature_of(value))]:
            return union(signature.returns for signature in signatures)
        site = file.facts.sites[index]
        return self.foreign_result(found.receiver or found.members, site, site_point(file, site))

    def _result_of(self, match: Match) -> Values:
        declared = self.types.declared_type(match.function)
        if not match.function.definition.type_parameters or not any(passed.function for passed in match.arguments):
            return substitute(declared, match.type_map)
        return substitute(declared, self.inference.infer(match, len(match.arguments)))

    def foreign_result(self, owners: Values, site: Site | None, point: Point) -> Values:
        """Return what an unseen member yields. That is foreign, unless generics may pass a type of ours through it."""
        if not owners or not all(map(self.is_outside, owners)):
            return ()
        if site is not None:
            passed = (self.types.resolve(written, point) for written in site.type_arguments)
            passed = [*passed, *(self.evaluator.evaluate(written, point) for written in site.arguments)]
            if not all(values and all(map(self.is_outside, values)) for values in passed):
                return ()
        return FOREIGN

    def may_be_declared(self, value: Value) -> bool:
        """Tell whether something that seems foreign has the name of a type here, which look-up may have missed."""
        if type(value) is TypeName:
            return self.may_be_declared(value.type)
        if type(value) is Path:
            return value.may_be_member or any(map(self.modules.types_named, value.dotted.split(".")[-2:]))
        if type(value) is Foreign and value.type:
            return bool(self.modules.types_named(forms.generic_name(value.type, len(value.arguments))))
        return False

    def is_outside(self, value: Value) -> bool:
        """Tell whether a value's type has nothing of the repository in it."""
        if type(value) is TypeName:
            return self.is_outside(value.type)
        if type(value) is Entity:
            return value.is_library
        if self.may_be_declared(value):
            return False
        if type(value) is Foreign or library_name(value):
            return all(inner and all(map(self.is_outside, inner)) for inner in getattr(value, "arguments", ()))
        return isinstance(value, Path | Typeless)


class CSharpGenerics(BaseGenerics):
    calls: CSharpCalls
    candidates: CandidateSearch

    @memoized
    def lambda_parameter(self, written: LambdaParameter, file: File) -> Values:
        """Return the type of the parameter that receives an argument. The lambda's own parameters follow from that."""
        if found := self.calls.parameter_type(file, written.site, written.argument):
            return found
        candidates = self.candidates.at(file, written.site)
        if candidates and file.facts.sites[written.site].kind is CONSTRUCTS:
            return tuple(filter(self.types.signature_of, candidates.receiver))  # As in `new Action<int>(x => …)`.
        held = union_of(self.evaluator.held, candidates.members) if candidates else ()
        signatures = filter(None, map(self.types.signature_of, held))
        return union(values for signature in signatures for values in signature.parameters[written.argument :][:1])


def _takes_arguments(member: Value) -> bool:
    """Tell whether a candidate is a function, or a class that stands for its primary constructor."""
    return is_function(member) or (type(member) is Bound and member.member.is_type)
