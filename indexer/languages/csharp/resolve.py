"""The parts of C#'s resolver."""

from ...linking.resolver import Parts
from .accounting import CSharpAccounting
from .calls import CSharpCalls, CSharpGenerics
from .candidates import CandidateSearch
from .conversions import Conversions
from .evaluator import CSharpEvaluator
from .frameworks import FrameworkCalls
from .inference import TypeInference
from .names import CSharpModules, CSharpNames
from .overloads import OverloadResolution
from .projects import Projects
from .reflection import Reflection
from .rivals import RivalSearch
from .targets import CSharpTargets
from .types import CSharpMembers, CSharpOverrides, CSharpTypes

PARTS = Parts(
    names=CSharpNames,
    modules=CSharpModules,
    types=CSharpTypes,
    members=CSharpMembers,
    overrides=CSharpOverrides,
    calls=CSharpCalls,
    generics=CSharpGenerics,
    evaluator=CSharpEvaluator,
    targets=CSharpTargets,
    accounting=CSharpAccounting,
    extra={
        "projects": Projects,
        "candidates": CandidateSearch,
        "conversions": Conversions,
        "inference": TypeInference,
        "resolution": OverloadResolution,
        "reflection": Reflection,
        "rivals": RivalSearch,
        "frameworks": FrameworkCalls,
    },
)
