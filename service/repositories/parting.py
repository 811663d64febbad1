"""Declares repositories apart, and takes a remote or a former repository out of the one that it is part of."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from ...core.errors import Conflict, GitError, InvalidInput
from ...indexer.git.checkout import checkout_at
from ...indexer.git.history import History
from ...indexer.git.objects import GitObjects
from ...indexer.git.remotes import list_remote
from ...indexer.git.urls import parse_url
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import Review
from ...memory.db import pruning
from ...memory.db.database import Database
from ...memory.repositories import addresses, histories, joining, repositories, watches
from ...memory.repositories.addresses import Address, ObservedRepository
from ...memory.repositories.joining import FormerRepository
from ...memory.repositories.repositories import Repository
from ..home import Home
from ..staleness.ancestry import merge_base
from .admission import remember
from .fetching import TrialFetch
from .joining import locked, owner_of
from .recognition import Match, Recognition, recognise_checkout
from .sampling import record_sample


@dataclass(frozen=True)
class Parted:
    repository: Repository
    """The one that now stands by itself."""
    notes: int = 0
    """How many went with it."""


def declare_apart(database: Database, repository: Repository, others: Iterable[int]) -> Parted:
    with database.write():
        histories.declare_apart(database, repository.id, others)
        return Parted(repositories.advance_epoch(database, repository))


def part_sighting(home: Home, recognition: Recognition, kept: Repository) -> Parted:
    """Make a checkout or a URL a repository of its own, with the notes that were written on its commits alone."""
    database, seen = home.database, recognition.seen
    if (owner := owner_of(database, recognition, kept)) and owner.id != kept.id:
        repositories.advance_epoch(database, kept)
        return declare_apart(database, owner, [kept.id])
    known = addresses.find(database, seen.url or seen.folder)
    known = known if known and known.repository == kept.id else None
    if known and (former := joining.former(database, known.former_name)):
        return part_former(home, former, kept)
    if watches.find(database, kept) and parse_url(kept.source).normal in (*seen.urls, seen.folder):
        raise Conflict(
            f"That is the remote at which {kept.name} is watched.", "Name the other project's remote or clone."
        )
    checkouts = _checkouts_of(home, kept, seen)
    history = recognition.evidence.head if seen.folder else History()
    is_unrelated = history.commits and kept.witness not in history.commits
    if known and not known.base and not is_unrelated:
        _require_another_remote(database, kept, known, [seen, *checkouts])
    sources = [one.source for one in (*checkouts, seen)]
    with _without_commits_of(home, kept, known, sources) as theirs, database.write():
        parted = repositories.add(database, seen.name, seen.source)
        for one in (seen, *checkouts):
            remember(database, one, Match(parted))
        for alias in seen.aliases:
            addresses.save(database, alias, parted.id)
        histories.declare_apart(database, parted.id, _family(database, kept, history))
        record_sample(home, parted, history)
        return _hand_over(database, kept, parted, theirs, ())


def part_former(home: Home, former: FormerRepository, kept: Repository) -> Parted:
    """Undo a join, as far as it can be: the name, the addresses and the notes go back."""
    database = home.database
    owned = [one for one in addresses.of(database, kept.id) if one.former_name == former.name]
    if watches.find(database, kept) and parse_url(kept.source).normal in {one.address for one in owned}:
        hint = f"Run `anchorline repo add URL --name {kept.name}` with its own remote first."
        raise Conflict(f"{kept.name} is watched at a remote of {former.name}.", hint)
    sources = [*(one.address for one in owned if os.path.isabs(one.address)), former.source]
    with _without_commits_of(home, kept, next(iter(owned), None), sources) as theirs, database.write():
        parted, notes = joining.revive(database, former)
        histories.declare_apart(database, parted.id, {kept.id, *histories.apart_from(database, kept.id)})
        return _hand_over(database, kept, parted, theirs, notes)


def _family(database: Database, kept: Repository, history: History) -> set[int]:
    """Return `kept` and those from the same template. One that shares more with `history` may be that very project."""
    distances = histories.distances(database, history.commits)
    nearer = {other for other, distance in distances.items() if distance < distances.get(kept.id, len(history.commits))}
    return {kept.id, *distances, *histories.sharing(database, histories.landmarks(database, kept.id))} - nearer


def part_all_twins(database: Database) -> None:
    """Declare that no two of the known repositories are one project."""
    with database.write():
        for repository in repositories.every(database):
            if twins := histories.twins(database, repository.id):
                declare_apart(database, repository, twins)


def _hand_over(
    database: Database, kept: Repository, parted: Repository, theirs: set[str], notes: Collection[int]
) -> Parted:
    """Move `notes` and those on the commits `theirs`, and leave `kept` no branch or source of the other project."""
    moved = {*notes, *(note for note, commits in joining.first_commits(database, kept).items() if commits <= theirs)}
    joining.move_notes(database, moved, parted)
    joining.forget_commits(database, kept, theirs)
    own = [one.address for one in addresses.of(database, kept.id) if not one.fork]
    with suppress(InvalidInput):  # An import may have left a source that is no URL.
        if parse_url(kept.source).normal not in own:
            for folder in [address for address in own if os.path.isabs(address) and checkout_at(address)][:1]:
                repositories.set_source(database, kept, folder)
    repositories.advance_epoch(database, kept)
    return Parted(repositories.get(database, parted.id), len(moved))


def _require_another_remote(
    database: Database, kept: Repository, known: Address, leaving: Iterable[ObservedRepository]
) -> None:
    """Refuse to part a repository from itself, which would leave its notes where no clone finds them."""
    gone = {address for one in leaving for address in (*one.urls, one.folder)}
    left = [one.address for one in addresses.of(database, kept.id) if one.address not in gone]
    if not any(os.path.isabs(known.address) or not os.path.isabs(address) for address in left):
        raise Conflict(
            f"That is {kept.name} itself, which has no other remote.", "Name the other project's remote or clone."
        )


def _checkouts_of(home: Home, kept: Repository, seen: ObservedRepository) -> list[ObservedRepository]:
    """Return the repository's other checkouts on this machine that have the same remote as `seen`."""
    folders = (one.address for one in addresses.of(home.database, kept.id) if os.path.isabs(one.address))
    checkouts = filter(None, map(checkout_at, folders))
    found = (recognise_checkout(home, checkout).seen for checkout in checkouts)
    return [one for one in found if set(one.urls) & set(seen.urls) and not one.is_bare and one.folder != seen.folder]


@contextmanager
def _without_commits_of(
    home: Home, kept: Repository, known: Address | None, sources: Sequence[str]
) -> Iterator[set[str]]:
    """Yield the commits that only the other project has, and afterwards close them to the repository's users."""
    database, mirror = home.database, home.mirror(kept)
    with locked(home, kept):
        public = mirror.public_tips() if mirror.exists() else set()
        branches = repositories.branches(database, kept)
        noted = {commit for commits in joining.first_commits(database, kept).values() for commit in commits}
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
    if witness and (
        strangers := [one for one in theirs if objects.find_commit(one) and not merge_base(objects, one, witness)]
    ):
        # An unrelated history is theirs as a whole, with the branches that their clone no longer has.
        return {commit for commit in doubtful if merge_base(objects, commit, strangers[0])}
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
    """Return those of `commits` that lead to any of `tips`. Git need have neither."""
    held, ends = objects.present(commits), objects.present(set(tips) - {""})
    revisions = "".join(f"{one}\n" for one in (*held, *(f"^{end}" for end in ends)))
    return (
        set(held) - set(objects.run("rev-list", "--stdin", stdin=revisions.encode()).decode().split())
        if held
        else set()
    )
