"""Everything that a running server holds. The use cases are functions that take a `Home`; its parts do not know it."""

from __future__ import annotations

import math
import shutil
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..core import limits
from ..core.caching import LruCache, cached_property
from ..core.settings import Settings
from ..core.waiting import BoundedLock
from ..graph.store.graph_store import GraphStore
from ..graph.store.view import GraphView
from ..indexer.git.mirror import Mirror
from ..indexer.pool import Pool
from ..indexer.source import IndexSource
from ..indexer.version import stored_graph_version
from ..memory.db.database import FILE_NAME, STAGED_RESTORE, Database
from ..memory.repositories.repositories import Repository
from .background import Background
from .code.checkouts import Checkouts
from .code.sources import Sources
from .documents.lookups import DocumentLookups
from .models import Models
from .rates import Rates
from .staleness.states import AnchorStates

if TYPE_CHECKING:
    from .code.elsewhere.stores import CrossingStores
    from .http_clients import HttpClients
    from .metrics import Metrics
    from .recall.index import RecallIndex
    from .recall.traces import Traces
    from .search.indexes import SearchIndexes
    from .ties.manifests import ManifestCache

T = TypeVar("T")

_CACHED_STATES = 64
_OPEN_FOR_INDEXING = 8


@dataclass
class RepositoryState:
    """What a server holds for one repository. Times are monotonic."""

    mirror: Mirror
    graphs: GraphStore | None = None
    """None until first use, and again after a failure, so that the graphs are checked as they are read anew."""
    lock: BoundedLock = field(
        default_factory=lambda: BoundedLock("The repository is still busy with indexing or fetching.")
    )
    first_build_lock: threading.Lock = field(default_factory=threading.Lock)
    """Keeps branches that arrive together from each being built from nothing by a worker."""
    first_report_lock: threading.Lock = field(default_factory=threading.Lock)
    """Keeps `index`, hooks and questions from each checking the documents from nothing."""
    precise_lock: threading.Lock = field(default_factory=threading.Lock)
    """Makes precise passes take turns, because they share a folder."""
    precise_runs: dict[Pool, str] = field(default_factory=dict)
    """The commit of each precise pass that runs or waits, by its processes."""
    used_at: dict[str, float] = field(default_factory=dict)
    """When each commit's graph was last asked for."""
    catch_up_failures: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For a branch, the commit that could not be indexed unasked, and why."""
    collected_at: float | None = None
    upkeep_lock: threading.Lock = field(default_factory=threading.Lock)
    repacked_at: float = -math.inf
    sampled_at: float | None = None
    """When its history was last sampled; None if this server has not tried."""
    mirror_checked_at: float = -math.inf
    mirror_discarded_at: float = -math.inf


class _made_on_first_use(cached_property[T]):
    """A part that is slow to import or to make, and that is made only once even if threads race for it."""

    def __init__(self, make: Callable[[Any], T]) -> None:
        super().__init__(make)
        self._name, self._lock = make.__name__, threading.Lock()

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        with self._lock:
            return vars(instance)[self._name] if self._name in vars(instance) else super().__get__(instance, owner)


class Home:
    """The stores, caches and background threads of one home folder. Safe to share between threads.

    It closes `pool`, the processes that parse and link, only if it made it.
    """

    def __init__(self, settings: Settings, pool: Pool | None = None) -> None:
        self.settings = settings
        self.path = Path(settings.home)
        if (self.path / STAGED_RESTORE).exists():
            from ..memory.db.backups import finish_restore

            finish_restore(self.path)
        self._closing = ExitStack()
        self.database = self._closing.enter_context(closing(Database(self.path / FILE_NAME)))
        """The notes database, with no caller's rights applied."""
        self.pool = pool or self._closing.enter_context(Pool(settings.processes))
        self.background = Background()
        self.documents = DocumentLookups(self.background)
        self.jobs_due = threading.Event()
        """Wakes the scheduler."""
        self.workers_heard_at: dict[str, float] = {}
        self.forges_paused_until: dict[tuple[str, str], float] = {}
        """When a forge's rate limit ends, by API address and login."""
        self.pull_request_marks: dict[int, dict[int, Hashable]] = {}
        """What the last poll saw around each pull request, by repository and number."""
        self.app_tokens: dict[Hashable, tuple[str, float]] = {}
        """The token that each GitHub App was given, and when to replace it."""
        self.app_token_locks: dict[Hashable, threading.Lock] = {}
        self.checkouts = self._closing.enter_context(closing(Checkouts()))
        self.sources = self._closing.enter_context(closing(Sources()))
        self.cypher_lock = BoundedLock("Another Cypher query is still running.")
        """Makes Cypher queries take turns, which bounds their memory."""
        self.rates = Rates()
        self.in_flight: Counter[str] = Counter()
        """How many requests are under way about each repository, URL or checkout."""
        self.in_flight_lock = threading.Lock()
        self.anchor_states: LruCache[Hashable, AnchorStates] = LruCache(_CACHED_STATES, size=lambda _: 1)
        """The states of anchors in working trees and other unreviewed commits, which are asked for again and again."""
        self._repositories: dict[int, RepositoryState] = {}
        self._asked_about: LruCache[int, int] = LruCache(limits.OPEN_REPOSITORIES, size=lambda _: 1)
        self._worked_on: LruCache[int, int] = LruCache(_OPEN_FOR_INDEXING, size=lambda _: 1)
        self._opening = threading.Lock()

    @_made_on_first_use
    def models(self) -> Models:
        return Models(self.settings, self.background)

    @_made_on_first_use
    def recall_index(self) -> RecallIndex:
        from .recall.index import RecallIndex

        return self._closing.enter_context(closing(RecallIndex(self.database, self.background, self.models.embedder)))

    @property
    def has_recall_index(self) -> bool:
        """Whether anything has needed the index of notes, and so the embedding model, since the server started."""
        return "recall_index" in vars(self)

    @_made_on_first_use
    def search_indexes(self) -> SearchIndexes:
        from .search.indexes import SearchIndexes

        return self._closing.enter_context(closing(SearchIndexes(self.pool, self.background, self.models.embedder)))

    @_made_on_first_use
    def manifests(self) -> ManifestCache:
        from .ties.manifests import ManifestCache

        return ManifestCache(self.database, self.background, lambda repository: self.mirror(repository).objects.own)

    @_made_on_first_use
    def crossing(self) -> CrossingStores:
        from .code.elsewhere.stores import CrossingStores

        return CrossingStores(self.path / "derived/links", self.graph_version())

    @_made_on_first_use
    def traces(self) -> Traces:
        from .recall.traces import Traces

        return self._closing.enter_context(closing(Traces(self.settings)))

    @_made_on_first_use
    def metrics(self) -> Metrics:
        from .metrics import Metrics

        return Metrics()

    @_made_on_first_use
    def http(self) -> HttpClients:
        """The clients for forges and outgoing webhooks."""
        from .http_clients import HttpClients

        return self._closing.enter_context(closing(HttpClients()))

    @_made_on_first_use
    def key_folder(self) -> Path:
        """Where an SSH key lies while git runs, since ssh reads keys only from files."""
        return self._scratch_folder("keys-in-use")

    @_made_on_first_use
    def trial_folder(self) -> Path:
        """Where a remote is fetched before it is known which repository it is."""
        return self._scratch_folder("derived/trials")

    def state(self, repository: Repository) -> RepositoryState:
        return self._repositories.get(repository.id) or self._repositories.setdefault(
            repository.id, RepositoryState(Mirror(self.folder(repository) / "mirror.git"))
        )

    def folder(self, repository: Repository) -> Path:
        """Return the folder of the repository's derived data, all of which can be deleted and made again."""
        return self.path / f"derived/{repository.id}"

    def mirror(self, repository: Repository) -> Mirror:
        return self.state(repository).mirror

    def lock(self, repository: Repository) -> BoundedLock:
        """Return the lock for writing to the repository's mirror, facts or graphs. Readers need none."""
        return self.state(repository).lock

    def facts_cache(self, repository: Repository) -> Path:
        return self.folder(repository) / "facts.sqlite"

    def source(self, repository: Repository) -> IndexSource:
        facts = self.facts_cache(repository)
        return IndexSource(self.mirror(repository).objects, facts, self.settings.include, self.settings.exclude)

    def graphs(self, repository: Repository) -> GraphStore:
        state = self.state(repository)
        self._keep_open(self._worked_on, repository)
        if graphs := state.graphs:
            return graphs
        with self._opening:
            graphs = state.graphs = state.graphs or GraphStore(self.folder(repository) / "graphs", self.graph_version())
            return graphs

    def use_graph(self, repository: Repository, commit: str) -> GraphView | None:
        """Return the commit's graph if it has one, and keep it, or the one about to be built, from being collected."""
        self.state(repository).used_at[commit] = time.monotonic()
        return self.graphs(repository).open(commit)

    def count_question(self, repository: Repository) -> None:
        """Keep the repository's graphs open for longer than indexing alone does."""
        self._keep_open(self._asked_about, repository)

    def graph_version(self) -> str:
        """Return the version that a stored graph must have: that of the code, and the patterns that select files."""
        patterns = ascii((self.settings.include, self.settings.exclude))
        return f"{stored_graph_version()}-{zlib.crc32(patterns.encode()):08x}"

    def search_store(self, repository: Repository) -> Path:
        return self.folder(repository) / "search.sqlite"

    def live_workers(self) -> list[str]:
        """Return the names of the workers that were heard from lately."""
        for worker, heard_at in list(self.workers_heard_at.items()):
            if heard_at < time.monotonic() - limits.WORKER_SILENCE_SECONDS:
                self.workers_heard_at.pop(worker, None)
        return sorted(self.workers_heard_at)

    def close(self) -> None:
        """Stop the background work, then close the parts, the newest first."""
        self.background.stop()
        for state in list(self._repositories.values()):
            state.graphs = None  # A snapshot closes with its last reference.
            for pool in list(state.precise_runs):
                pool.close()
        self._closing.close()

    def _keep_open(self, recent: LruCache[int, int], repository: Repository) -> None:
        """Count a repository as recent, and close the idle graphs of one that no longer is. Each takes over 20 MB."""
        for other in recent.put(repository.id, repository.id):
            is_recent = self._asked_about.find(other) is not None or self._worked_on.find(other) is not None
            if not is_recent and (graphs := self._repositories[other].graphs):
                graphs.close_idle()

    def _scratch_folder(self, name: str) -> Path:
        """Return an empty private folder that is deleted on closing. It may hold what a killed server left."""
        folder = self.path / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._closing.callback(shutil.rmtree, folder, ignore_errors=True)
        return folder
