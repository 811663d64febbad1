"""`repo join`: joining a repository, a checkout or a URL to a repository, or keeping the two apart."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import Conflict, GitError, InvalidInput
from ...core.limits import PATH_CHARS
from ...indexer.git.checkout import checkout_at, find_checkout
from ...indexer.git.history import CommitSample
from ...indexer.git.objects import GitObjects
from ...indexer.git.remotes import list_remote
from ...indexer.git.urls import parse_url
from ...memory.access.caller import OWNER
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Review
from ...memory.db import pruning
from ...memory.db.database import Database
from ...memory.notes.notes import spanning
from ...memory.repositories import addresses, histories, joining, repositories, watches
from ...memory.repositories.addresses import Address, ObservedRepository
from ...memory.repositories.joining import FormerRepository
from ...memory.repositories.repositories import Repository
from ..code.elsewhere.linking import forget_links
from ..context import RequestContext
from ..home import Home
from ..jobs import enqueue
from ..requests import Request, text_field
from ..staleness.ancestry import merge_base
from .evidence import HistoryEvidence, observe_url
from .fetching import TrialFetch
from .recognition import Match, Recognition, recognise_checkout, save_addresses, users_of
from .twins import ensure_sampled, record_sample

_NAME_THE_OTHER = "Name the other project's remote or clone."


class JoinRepositoriesRequest(Request):
    other: Annotated[
        str, text_field("A repository's name, a URL, a checkout's path on the server, or with `apart`, *.", PATH_CHARS)
    ]
    repo: Annotated[str, text_field("The repository that stays. With `apart` and a name, by default every twin.")] = ""
    apart: Annotated[bool, Meta(description="Part the two, or declare that they are different projects.")] = False
    fork: Annotated[
        bool | None,
        Meta(description="Whether `other` moves no branch. By default, true if that might show someone more code."),
    ] = None


class JoinedRepositories(Struct):
    repo: Annotated[str, Meta(description="The repository that `other` now belongs to.")]
    notes: Annotated[int, Meta(description="How many notes went there with it.")]
    fork: Annotated[bool, Meta(description="Whether it shares the notes, but moves no branch.")] = False
    ended_watches: Annotated[list[str], Meta(description="Repositories whose remote is no longer watched.")] = []
    locked_out: Annotated[list[str], Meta(description="Users and tokens whose grants covered only `other`.")] = []
    source: Annotated[str, Meta(description="After a join, where the repository is fetched from.")] = ""
    is_watched: bool = False


def join_repositories(context: RequestContext, request: JoinRepositoriesRequest) -> JoinedRepositories:
    """Make a repository, a URL or a checkout part of a repository, or keep it apart. Every note is kept."""
    home = context.home
    if request.apart and request.fork is not None:
        raise InvalidInput("A repository that is kept apart is neither a fork nor a moved remote of the other.")
    if not request.repo and not (request.apart and _is_name(request.other)):
        raise InvalidInput("Name the repository too.", "`anchorline repo list` shows the known ones.")
    if request.apart and (request.other, request.repo) == ("*", ""):
        ensure_sampled(home, *repositories.every(home.database))
        with context.database.write():
            for repository in repositories.every(context.database):
                if twins := histories.twins(context.database, repository.id):
                    _declare_apart(context.database, repository, twins)
        return JoinedRepositories(repo="", notes=0)
    if request.apart:
        return _part(context, request)
    into = repositories.named(context.database, request.repo)
    if not _is_name(request.other):
        joined = _join_address(home, _recognition(home, request.other), into, request.fork)
    else:
        joined = _join_repository(home, _other_than(context, request.other, into), into, request.fork)
    joined.source = repositories.get(context.database, into.id).source
    joined.is_watched = repositories.is_watched(context.database, into)
    return joined


def _is_name(text: str) -> bool:
    return "/" not in text and ":" not in text


def _other_than(context: RequestContext, name: str, repository: Repository) -> Repository:
    if (other := repositories.named(context.database, name)).id == repository.id:
        raise InvalidInput(f"{name} already is the repository {repository.name}.")
    return other


def _recognition(home: Home, other: str) -> Recognition:
    """Recognise a checkout or a URL. A URL is not fetched, so that an unreachable remote can be joined too."""
    url = parse_url(other)
    if os.path.isabs(other):
        if (checkout := os.path.exists(other) and find_checkout(other)) and not checkout.bare:
            return recognise_checkout(home, checkout)
        if not checkout:
            raise InvalidInput(f"There is no git repository at {other}.", "Write a remote that is gone as file://PATH.")
    return Recognition(home, OWNER, observe_url(url), lambda: HistoryEvidence(CommitSample()))


def _owner_of(database: Database, recognition: Recognition, named: Repository) -> Repository | None:
    """Return the repository that has the checkout or URL on record. Of two, the one that is not `named`."""
    match, url = recognition.match, recognition.seen.url
    owners = [match.repository.id] if match and not match.is_new else []
    if (known := addresses.find(database, url)) and (owners or not os.path.isabs(url)):
        owners.append(known.repository)
    return repositories.get(database, min(owners, key=lambda owner: owner == named.id)) if owners else None


@contextmanager
def _locked(home: Home, *affected: Repository) -> Iterator[None]:
    """Hold the locks of these repositories, the lower id first."""
    with ExitStack() as locks:
        for repository in sorted(affected, key=lambda repository: repository.id):
            locks.enter_context(home.lock(repository))
            repositories.get(home.database, repository.id)  # Raises if it was joined to another during the wait.
        yield


def _join_repository(home: Home, other: Repository, into: Repository, fork: bool | None) -> JoinedRepositories:
    """Join `other` to `into`. Unless `fork` says, it counts as a fork if it might show someone more code."""
    database = home.database
    with _locked(home, other, into):
        gaining = [user for user in users_of(database, into.name) if other.name not in user.repositories]
        showing = joining.namespaces_showing_code(database, other)
        for user in gaining:
            if any(namespace in user.reads for namespace in showing):
                raise Conflict(
                    f"{user.name} may not use {other.name}, and would see its code in the notes that it brings along.",
                    f"Run `anchorline grant {user.name} --repo {other.name}` first, or take away their other grants.",
                )
        is_watched = repositories.is_watched(database, into)
        joined = JoinedRepositories(into.name, notes=0, fork=bool(gaining or is_watched) if fork is None else fork)
        if (joined.fork or is_watched) and watches.find(database, other):
            joined.ended_watches = [other.name]
        joined.locked_out = [user.name for user in users_of(database, other.name) if into.name not in user.repositories]
        _copy_commits(home, other, into, private=joined.fork or is_watched)
        with database.write():
            joined.notes = joining.absorb(database, other, into, fork=joined.fork)
            enqueue(home, "fetch", repositories.advance_epoch(database, into))
        home.graphs(other).collect(())
        shutil.rmtree(home.folder(other), ignore_errors=True)
    forget_links(home, other)
    return joined


def _join_address(home: Home, recognition: Recognition, into: Repository, fork: bool | None) -> JoinedRepositories:
    """Join a checkout or a URL. If it belongs to another repository, all of that is joined."""
    database, match = home.database, recognition.match
    if (owner := _owner_of(database, recognition, into)) and owner.id != into.id:
        joined = _join_repository(home, owner, into, fork)
    else:
        is_shared = repositories.is_watched(database, into) or any(users_of(database, into.name))
        default = match.fork if match and match.repository.id == into.id else is_shared
        joined = JoinedRepositories(into.name, notes=0, fork=default if fork is None else fork)
    history = recognition.evidence.head if recognition.seen.folder else CommitSample()
    with database.write():
        save_addresses(database, recognition.seen, Match(into := repositories.get(database, into.id), joined.fork))
        changes_nothing = owner and owner.id == into.id and fork is None
        if not (joined.fork or watches.find(database, into) or changes_nothing):
            repositories.set_source(database, into, recognition.seen.source)
        record_sample(home, into, history)
        repositories.advance_epoch(database, into)
    return joined


def _copy_commits(home: Home, other: Repository, into: Repository, *, private: bool) -> None:
    """Bring along the history that the other's anchors were followed through."""
    source, target = checkout_at(os.path.realpath(home.mirror(other).folder)), home.mirror(into)
    for commit in set(repositories.branches(home.database, other).values()):
        # A mirror that has to be fetched again is best left missing. One may also lack the commit, or use another hash.
        if source and (target.exists() or not private):
            with suppress(GitError):
                target.take(source, commit, private=private)


def _part(context: RequestContext, request: JoinRepositoriesRequest) -> JoinedRepositories:
    """Keep `other` apart, and return the repository that then stands by itself."""
    home, database = context.home, context.home.database
    if not request.repo:
        repository = repositories.named(context.database, request.other)
        return _declare_apart(database, repository, histories.twins(database, repository.id))
    kept = repositories.named(context.database, request.repo)
    if not _is_name(request.other):
        return _part_address(home, _recognition(home, request.other), kept)
    if (former := joining.former(database, request.other)) and former.repository == kept.id:
        return _part_former(home, former, kept)
    return _declare_apart(database, _other_than(context, request.other, kept), [kept.id])


def _declare_apart(database: Database, repository: Repository, others: Iterable[int]) -> JoinedRepositories:
    with database.write():
        histories.declare_apart(database, repository.id, others)
        return JoinedRepositories(repositories.advance_epoch(database, repository).name, notes=0)


def _part_address(home: Home, recognition: Recognition, kept: Repository) -> JoinedRepositories:
    """Make a checkout or a URL a repository of its own, with the notes that were written on its commits alone."""
    database, seen = home.database, recognition.seen
    if (owner := _owner_of(database, recognition, kept)) and owner.id != kept.id:
        repositories.advance_epoch(database, kept)
        return _declare_apart(database, owner, [kept.id])
    known = addresses.find(database, seen.url or seen.folder)
    known = known if known and known.repository == kept.id else None
    if known and (former := joining.former(database, known.former_name)):
        return _part_former(home, former, kept)
    if watches.find(database, kept) and parse_url(kept.source).normal in (*seen.urls, seen.folder):
        raise Conflict(f"That is the remote at which {kept.name} is watched.", _NAME_THE_OTHER)
    checkouts = _checkouts_of(home, kept, seen)
    history = recognition.evidence.head if seen.folder else CommitSample()
    is_unrelated = history.commits and kept.witness not in history.commits
    if known and not known.base and not is_unrelated:
        _require_another_remote(database, kept, known, [seen, *checkouts])
    sources = [observed.source for observed in (*checkouts, seen)]
    with _without_commits_of(home, kept, known, sources) as theirs, database.write():
        parted = repositories.add(database, seen.name, seen.source)
        for observed in (seen, *checkouts):
            save_addresses(database, observed, Match(parted))
        for alias in seen.aliases:
            addresses.save(database, alias, parted.id)
        histories.declare_apart(database, parted.id, _family(database, kept, history))
        record_sample(home, parted, history)
        return _hand_over(database, kept, parted, theirs, ())


def _part_former(home: Home, former: FormerRepository, kept: Repository) -> JoinedRepositories:
    """Undo a join, as far as it can be: the name, the addresses and the notes go back."""
    database = home.database
    owned = [known for known in addresses.of(database, kept.id) if known.former_name == former.name]
    if watches.find(database, kept) and parse_url(kept.source).normal in {known.address for known in owned}:
        hint = f"Run `anchorline repo add URL --name {kept.name}` with its own remote first."
        raise Conflict(f"{kept.name} is watched at a remote of {former.name}.", hint)
    sources = [*(known.address for known in owned if os.path.isabs(known.address)), former.source]
    with _without_commits_of(home, kept, next(iter(owned), None), sources) as theirs, database.write():
        parted, notes = joining.revive(database, former)
        histories.declare_apart(database, parted.id, {kept.id, *histories.apart_from(database, kept.id)})
        return _hand_over(database, kept, parted, theirs, notes)


def _family(database: Database, kept: Repository, history: CommitSample) -> set[int]:
    """Return `kept` and those from the same template. One that shares more with `history` may be that very project."""
    distances = histories.distances(database, history.commits)
    nearer = {other for other, distance in distances.items() if distance < distances.get(kept.id, len(history.commits))}
    return {kept.id, *distances, *histories.sharing(database, histories.landmarks(database, kept.id))} - nearer


def _hand_over(
    database: Database, kept: Repository, parted: Repository, theirs: set[str], notes: Collection[int]
) -> JoinedRepositories:
    """Move `notes` and those on the commits `theirs`, and leave `kept` no branch or source of the other project."""
    moved, staying, on_several = set(notes), list[int](), spanning(database)
    for note, made_at in joining.first_commits(database, kept).items():
        own = [anchor for anchor, commit in made_at.items() if commit not in theirs]
        # A note that was on both before they were joined is on both again.
        if not own or (note in on_several and len(own) < len(made_at)):
            moved.add(note)
            staying += own
    joining.move_notes(database, moved, kept, parted, staying)
    joining.forget_commits(database, kept, theirs)
    own = [known.address for known in addresses.of(database, kept.id) if not known.fork]
    with suppress(InvalidInput):  # An import may have left a source that is no URL.
        if parse_url(kept.source).normal not in own:
            for folder in [address for address in own if os.path.isabs(address) and checkout_at(address)][:1]:
                repositories.set_source(database, kept, folder)
    repositories.advance_epoch(database, kept)
    return JoinedRepositories(repositories.get(database, parted.id).name, notes=len(moved))


def _require_another_remote(
    database: Database, kept: Repository, known: Address, leaving: Iterable[ObservedRepository]
) -> None:
    """Refuse to part a repository from itself, which would leave its notes where no clone finds them."""
    gone = {address for seen in leaving for address in (*seen.urls, seen.folder)}
    left = [stored.address for stored in addresses.of(database, kept.id) if stored.address not in gone]
    if not any(os.path.isabs(known.address) or not os.path.isabs(address) for address in left):
        raise Conflict(f"That is {kept.name} itself, which has no other remote.", _NAME_THE_OTHER)


def _checkouts_of(home: Home, kept: Repository, seen: ObservedRepository) -> list[ObservedRepository]:
    """Return the repository's other checkouts on this machine that have the same remote as `seen`."""
    folders = (known.address for known in addresses.of(home.database, kept.id) if os.path.isabs(known.address))
    checkouts = filter(None, map(checkout_at, folders))
    found = (recognise_checkout(home, checkout).seen for checkout in checkouts)
    others = (other for other in found if not other.is_bare and other.folder != seen.folder)
    return [other for other in others if set(other.urls) & set(seen.urls)]


@contextmanager
def _without_commits_of(
    home: Home, kept: Repository, known: Address | None, sources: Sequence[str]
) -> Iterator[set[str]]:
    """Yield the commits that only the other project has, and afterwards close them to the repository's users."""
    database, mirror = home.database, home.mirror(kept)
    with _locked(home, kept):
        public = mirror.public_tips() if mirror.exists() else set()
        branches = repositories.branches(database, kept)
        noted = {commit for made_at in joining.first_commits(database, kept).values() for commit in made_at.values()}
        candidates = {*public, *branches.values(), *noted, *pruning.reviewed_commits(database, kept)}
        # An address that was never stored, like a fork's, has moved no branch.
        follows_own = known is None or known.fork or watches.find(database, kept)
        own = {*(branches.values() if follows_own else ()), *([known.base] if known and known.base else ())}
        theirs = _commits_of_other(home, kept, candidates, own, sources) if mirror.exists() else set()
        yield theirs
        if theirs:
            # What is dropped may have been all that led to the repository's own commits.
            for commit in _in_histories(mirror.objects, (candidates | own) - theirs, public):
                mirror.keep(commit)
            mirror.drop_refs(theirs)
            if known and branches.get(kept.default_branch) in theirs and mirror.is_kept(known.base):
                with database.write():
                    anchor_store.save_review(database, kept.id, Review(kept.default_branch, known.base, vouch=0), {})
                    repositories.move_branch(database, kept, kept.default_branch, known.base)


def _commits_of_other(
    home: Home, kept: Repository, candidates: set[str], own: set[str], sources: Sequence[str]
) -> set[str]:
    """Return the candidates that surely belong to the other project alone. `own` are surely the repository's."""
    objects = home.mirror(kept).objects
    if not (doubtful := candidates - _in_histories(objects, candidates, own)):
        return set()
    theirs = _found_at(home, doubtful, sources)
    witness = kept.witness and objects.find_commit(kept.witness)
    present = filter(objects.find_commit, theirs)
    if witness and (stranger := next((commit for commit in present if not merge_base(objects, commit, witness)), None)):
        # An unrelated history is theirs as a whole, with the branches that their clone no longer has.
        return {commit for commit in doubtful if merge_base(objects, commit, stranger)}
    # Where the two histories fork can be told only from a commit that is not theirs.
    own = own | (doubtful - theirs)
    return theirs - _in_histories(objects, theirs, {*own, kept.witness}) if own else set()


def _found_at(home: Home, commits: set[str], sources: Sequence[str]) -> set[str]:
    """Return the commits that are in the history of the checkouts among `sources`, or else of a remote among them."""
    checkouts = [checkout for source in sources if os.path.isabs(source) and (checkout := checkout_at(source))]
    heads = [(checkout.objects, head) for checkout in checkouts if (head := checkout.head().commit)]
    if heads:
        # Asking a partial clone for a commit that it lacks would make it fetch.
        listings = (objects.run("rev-list", head, "--").decode().split() for objects, head in heads)
        return {commit for listing in listings for commit in commits.intersection(listing)}
    for source in sources:
        # A remote that only its developers can reach must be parted all the same.
        with suppress(GitError, InvalidInput):
            default, tips = list_remote(url := parse_url(source), home.path)
            if tips:
                with TrialFetch(home, url, tips[default]) as trial:
                    return _in_histories(trial.mirror.objects, commits, tips.values())
    return set()


def _in_histories(objects: GitObjects, commits: set[str], tips: Iterable[str]) -> set[str]:
    """Return the `commits` that are in the history of any of `tips`. Those that git lacks are ignored."""
    present, ends = objects.present(commits), objects.present(set(tips) - {""})
    if not present:
        return set()
    revisions = "".join(f"{revision}\n" for revision in (*present, *(f"^{end}" for end in ends)))
    return set(present) - set(objects.run("rev-list", "--stdin", stdin=revisions.encode()).decode().split())
