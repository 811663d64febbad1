"""Which of PHP's sites leave no doubt."""

from __future__ import annotations

from ...extraction.expressions import Imported, Member
from ...extraction.facts import CALLING, Site
from ...linking.accounting import Accounting
from ...linking.files import File, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE
from .values import UNSURE


class PhpAccounting(Accounting):
    def leaves_project(self, file: File, site: Site) -> bool:
        """Let a full name that no file defines be one from outside."""
        is_global = type(site.target) is Member and type(site.target.owner) is Imported
        return is_global or super().leaves_project(file, site)

    def is_sure(self, file: File, site: Site, member: Member) -> bool:
        if type(member.owner) is Imported:
            return True
        role = AS_CALLEE if site.kind in CALLING else AS_VALUE
        return UNSURE not in self.evaluator.denote(member, site_point(file, site), role)
