"""The context of one call, and how it finds the code that a request is about."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from ..core.errors import Conflict, GitError, InvalidInput, LimitExceeded, MissingCommits, NotFound
from ..core.progress import Progress, silent
from ..indexer.git.history import CommitSample
from ..indexer.git.objects import MemoryBranchRefused, require_code, require_code_branch
from ..indexer.git.urls import parse_url
from ..memory.access.caller import OWNER, Caller, Role
from ..memory.repositories import addresses, repositories
from ..memory.repositories.addresses import ObservedRepository
from ..memory.repositories.repositories import Repository
from .code import branches, resolving, submodules
from .code.resolving import ResolvedCommit, Revision
from .folder.members import Folder
from .home import Home
from .repositories.evidence import HistoryEvidence, observe_checkout
from .repositories.recognition import Recognition, in_doubt, recognise_checkout, spelling_of
from .repositories.twins import require_no_fuller_twin
from .requests import Basis, SentCheckout, Where
from .uploads import find_upload

_HIDDEN_FOLDER = "a folder on the server"


def basis_of(revision: Revision) -> Basis:
    return Basis(revision.repository.name, revision.branch, revision.head, len(revision.uncommitted))


class RequestContext:
    """One call's caller, with a database handle that carries their rights, and where its progress goes."""

    def __init__(self, home: Home, progress: Progress = silent, client: str = "http", caller: Caller = OWNER) -> None:
        self.caller = caller
        self.client = client
        """What the caller says it is: `cli`, `sdk`, `mcp` or `http`."""
        self.home = home
        self.database = home.database.seen_by(caller)
        """A handle that shows only what the caller may read, unlike `home.database`."""
        self.settings = home.settings
        self.progress = progress
        self.folder: Folder | None = None
        """The checkouts that the request is made among, if it is made in a folder of several."""

    @property
    def sender(self) -> str:
        """The key that owns uploaded commits. It includes the account id, because token names can be reused."""
        return f"{self.caller.account}:{self.caller.name}"

    def revision(self, where: Where) -> Revision:
        """Return the graph of the code as the caller sees it, uncommitted edits included unless `where` says not."""
        resolved = self.resolve(where)
        committed = self.indexed(resolved)
        if where.committed or (working := resolved.working()) == resolved.head:
            return committed
        return branches.with_edits(resolved, committed, working, self.progress)

    def where_of(self, repository: Repository) -> Where:
        """Return how to ask about another repository: by its checkout in the request's folder, or else by its name."""
        member = self.folder and self.folder.checkout_of(repository.id)
        return member.where if member else Where(repo=repository.name)

    def checkouts_beside(self, where: Where) -> list[Revision]:
        """Return a revision of each repository in the request's folder but that of `where`, indexing it if need be."""
        if self.folder is None:
            return []
        found: dict[int, Revision] = {}
        for member in self.folder.usable:
            try:
                revision = self.revision(member.where)
            except (GitError, InvalidInput, LimitExceeded, NotFound, Conflict) as error:
                member.problem = error.message
            else:
                member.repository = revision.repository
                found.setdefault(revision.repository.id, revision)
        found.pop(self.resolve(where).repository.id, None)
        return list(found.values())

    def known_repository(self, where: Where) -> Repository | None:
        """Return the repository of a checkout if the server knows it. An unknown one is neither added nor copied."""
        if where.sent:
            return self.repository_of(where.sent)
        self.caller.require(Role.ADMIN, "Naming a path on the server")
        checkout = resolving.checkout_around(self.home, where.checkout)
        was_seen = addresses.find_checkout(self.home.database, observe_checkout(checkout, ()))
        return self.resolve(where).repository if was_seen or recognise_checkout(self.home, checkout).match else None

    def indexed(self, resolved: ResolvedCommit) -> Revision:
        """Return the graph of a resolved commit. One that has none yet is indexed first, as by `index`."""
        return resolved.indexed_revision() or branches.catch_up(resolved, self.progress)

    def resolve(self, where: Where, *, may_refuse: bool = True) -> ResolvedCommit:
        """Return the commit that a request is about, without indexing it. `may_refuse` is as in `known_checkout`."""
        resolved = self._resolve(where, may_refuse)
        for commit in where.sent.commits() if where.sent and not where.repo else [resolved.head]:
            submodules.prepare_question(self.home, resolved.repository, commit, resolved.checkout)
        return resolved

    def _resolve(self, where: Where, may_refuse: bool) -> ResolvedCommit:
        if where.at and where.branch:
            raise InvalidInput("Give a branch or a revision, not both.")
        if where.repo:
            resolving.restore_mirror(self.home, repositories.named(self.database, where.repo), self.progress)
            return resolving.resolve_name(self.home, where.repo, where.branch, where.at)
        if where.sent:
            return self._resolve_sent(where.sent)
        if not where.checkout:
            raise self.folder.needs_one() if self.folder else resolving.no_checkout(self.database, "")
        self.caller.require(Role.ADMIN, "Naming a path on the server")
        return resolving.resolve_folder(
            self.home, where.checkout, where.branch, where.at, where.git_index, may_refuse=may_refuse, by_admin=True
        )

    def repository_in(self, request: object) -> Repository | None:
        """Return the repository that a request is about, if it names one and that can be told."""
        with suppress(Exception):  # It is asked after a failure, which may well repeat here.
            if name := getattr(request, "repo", ""):
                return repositories.named(self.database, name)
            if isinstance(request, Where):
                return self.resolve(request).repository
        return None

    def resolve_for_notes(self, where: Where) -> ResolvedCommit | None:
        """Return the request's commit, or None outside a repository. Refuse a repository whose twin has the notes."""
        try:
            resolved = self.resolve(where)
        except resolving.NoCode:
            return None
        except MemoryBranchRefused:
            # Without the repository, only a request that names its namespace is sure to reach the right notes.
            if where.branch or where.at or not getattr(where, "namespace", ""):
                raise
            return None
        if not where.repo:
            require_no_fuller_twin(self.home, self.database, resolved.repository)
        return resolved

    def revision_at(self, resolved: ResolvedCommit, commit: str) -> Revision:
        """Return the graph of any commit in `resolved.objects`. It moves no branch, and expires when unused."""
        return branches.revision_at(resolved, commit, self.progress)

    def upload(self, upload: str) -> Path:
        """Return the path of one of the caller's uploads."""
        return find_upload(self.home.path, upload, self.caller)

    def shown_source(self, repository: Repository) -> str:
        """Return the repository's source as the caller may see it: only admins see paths on the server."""
        return repository.source if self.caller.is_admin or not os.path.isabs(repository.source) else _HIDDEN_FOLDER

    def recognise(self, sent: SentCheckout) -> Repository:
        """Return the repository of a checkout on another machine. Nothing is stored: a client teaches no address."""
        url = parse_url(sent.remote)
        seen = ObservedRepository(url.shown, url.name, url.normal, sent.aliases, sent.related)
        evidence = HistoryEvidence(CommitSample(sent.history or [sent.head], sent.shallow), CommitSample(sent.trunk))
        recognition = Recognition(self.home, self.caller, seen, lambda: evidence)
        if recognition.match:
            return recognition.match.repository
        if recognition.relatives:
            raise in_doubt(self.database, recognition, spelling_of(url), recognition.relatives[0])
        hint = "Run `anchorline index`. If it is a known one at a new address, `anchorline repo join` says so."
        raise resolving.NoCode(f"The server does not know the repository {url.shown}.", hint)

    def repository_of(self, sent: SentCheckout) -> Repository:
        """Return the repository of a checkout on another machine, or refuse if the server has no mirror of it."""
        repository = self.recognise(sent)
        if not self.home.mirror(repository).exists():
            raise NotFound(f"The server has no copy of {repository.name}.", "Run `anchorline index`.")
        return repository

    def _resolve_sent(self, sent: SentCheckout) -> ResolvedCommit:
        require_code_branch(sent.branch)
        repository = self.repository_of(sent)
        mirror = self.home.mirror(repository)
        if not all(mirror.is_open_to(self.sender, commit) for commit in sent.commits()):
            candidates = mirror.common_candidates(self.sender)
            raise MissingCommits("The server lacks the checkout's commits.", "Send them first.", candidates)
        for commit in sent.commits():
            require_code(mirror.objects, commit)
        private = repositories.branch_commit(self.database, repository, sent.branch) != sent.head
        return ResolvedCommit(self.home, repository, sent.branch, sent.head, None, sent.folder, private, sent)
