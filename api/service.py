"""What an operation is given to do its work."""

from __future__ import annotations

import os
from pathlib import Path

from ..core.errors import InvalidInput, MissingCommits, NotFound
from ..core.progress import Progress, silent
from ..indexer.git.history import History
from ..indexer.git.memory_branch import MemoryBranch, require_code, require_code_branch
from ..indexer.git.urls import parse_url
from ..memory import repositories
from ..memory.access.caller import OWNER, Caller, Role
from ..memory.addresses import Sighting
from ..memory.repositories import Repository
from ..worker import places, sync
from ..worker.identity.admission import in_doubt, spelling_of
from ..worker.identity.evidence import Evidence
from ..worker.identity.recognition import Recognition
from ..worker.identity.twins import require_no_fuller_twin
from ..worker.place import Place
from ..worker.revision import Revision
from ..worker.workspace import Workspace
from .uploads import find_upload
from .where import SentCheckout, Where

_HIDDEN_FOLDER = "a folder on the server"


class Service:
    """One is made for each call."""

    def __init__(
        self, workspace: Workspace, progress: Progress = silent, client: str = "http", caller: Caller = OWNER
    ) -> None:
        self.caller = caller
        self.client = client
        """What the caller says it is: `cli`, `sdk`, `mcp` or `http`."""
        self.workspace = workspace
        self.database = workspace.database.seen_by(caller)
        """Shows only what the caller may read. The workspace's own handle shows everything."""
        self.settings = workspace.settings
        self.progress = progress
        self.placed: Repository | None = None
        """The repository whose derived data is suspected if the call fails."""

    @property
    def sender(self) -> str:
        """Whose unpushed commits are whose. A revoked token's name can be given again, but not its number."""
        return f"{self.caller.account}:{self.caller.name}"

    def locate(self, where: Where) -> Revision:
        """The graph of the code as the caller sees it now, indexed first if need be."""
        if where.committed:
            return self.locate_committed(where)
        return sync.working_revision(self.place(where), self.progress)

    def locate_committed(self, where: Where) -> Revision:
        return sync.current_revision(self.place(where), self.progress)

    def place(self, where: Where, *, may_refuse: bool = True) -> Place:
        """For work that needs git's objects, but no graph. `may_refuse` is as in `Checkouts.get`."""
        place = self._place(where, may_refuse)
        self.placed = place.repository
        return place

    def find_place(self, where: Where) -> Place | None:
        """For work on notes, which can do without a repository, but must not be done in an empty twin."""
        try:
            place = self.place(where)
        except places.NoCode:
            return None
        except MemoryBranch:
            # Without the repository, only a request that names its namespace is sure to reach the right notes.
            if where.branch or where.at or not getattr(where, "namespace", ""):
                raise
            return None
        if not where.repo:
            require_no_fuller_twin(self.workspace, self.database, place.repository)
        return place

    def revision(self, place: Place, commit: str) -> Revision:
        """The graph of any commit in `place.objects`. It moves no branch, and expires."""
        return sync.revision_at(place, commit, self.progress)

    def upload(self, upload: str) -> Path:
        return find_upload(self.workspace.home, upload, self.caller)

    def shown_source(self, repository: Repository) -> str:
        return repository.source if self.caller.is_admin or not os.path.isabs(repository.source) else _HIDDEN_FOLDER

    def recognise(self, sent: SentCheckout) -> Repository:
        """The repository of a checkout on another machine. Nothing is stored: a client cannot teach an address."""
        url = parse_url(sent.remote)
        seen = Sighting(url.shown, url.name, url.normal, sent.aliases, sent.related)
        evidence = Evidence(History(sent.history or [sent.head], sent.shallow), History(sent.trunk))
        recognition = Recognition(self.workspace, self.caller, seen, lambda: evidence)
        if recognition.match:
            return recognition.match.repository
        if recognition.relatives:
            raise in_doubt(self.database, recognition, spelling_of(url), recognition.relatives[0])
        hint = "Run `anchorline index`. If it is a known one at a new address, `anchorline repo join` says so."
        raise places.NoCode(f"The server does not know the repository {url.shown}.", hint)

    def repository_of(self, sent: SentCheckout) -> Repository:
        """Like `recognise`, for work that needs the repository's mirror."""
        repository = self.recognise(sent)
        if not self.workspace.mirror(repository).exists():
            raise NotFound(f"The server has no copy of {repository.name}.", "Run `anchorline index`.")
        return repository

    def _place(self, where: Where, may_refuse: bool) -> Place:
        if where.at and where.branch:
            raise InvalidInput("Give a branch or a revision, not both.")
        if where.repo:
            places.restore_mirror(self.workspace, repositories.named(self.database, where.repo), self.progress)
            return places.place_by_name(self.workspace, where.repo, where.branch, where.at)
        if where.sent:
            return self._sent_place(where.sent)
        if not where.checkout:
            raise places.no_checkout(self.database, "")
        self.caller.require(Role.ADMIN, "Naming a path on the server")
        return places.place_in_folder(
            self.workspace, where.checkout, where.branch, where.at, where.git_index, may_refuse=may_refuse
        )

    def _sent_place(self, sent: SentCheckout) -> Place:
        require_code_branch(sent.branch)
        repository = self.repository_of(sent)
        mirror = self.workspace.mirror(repository)
        if not all(mirror.is_open_to(self.sender, commit) for commit in sent.commits()):
            raise MissingCommits(
                "The server lacks the checkout's commits.", "Send them first.", mirror.common_candidates()
            )
        for commit in sent.commits():
            require_code(mirror.objects, commit)
        private = repositories.branch_commit(self.database, repository, sent.branch) != sent.head
        return Place(self.workspace, repository, sent.branch, sent.head, None, sent.folder, private, sent)
