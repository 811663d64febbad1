"""Joining and parting repositories."""

from __future__ import annotations

import os
from typing import Annotated

from msgspec import Meta, Struct

from ...core.errors import InvalidInput
from ...core.limits import PATH_CHARS
from ...indexer.git.checkout import find_checkout
from ...indexer.git.history import History
from ...indexer.git.urls import parse_url
from ...memory.access.caller import OWNER
from ...memory.repositories import histories, joining, repositories, watches
from ...memory.repositories.repositories import Repository
from ..context import RequestContext
from ..home import Home
from ..requests import Request, text_field
from . import parting
from .evidence import Evidence, sighting_of_url
from .joining import join_repository, join_sighting
from .parting import Parted
from .recognition import Recognition, recognise_checkout
from .sampling import ensure_sampled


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
    """Makes a repository, a URL or a checkout part of a repository, or keeps it apart. Every note is kept."""
    home = context.home
    if request.apart and request.fork is not None:
        raise InvalidInput("A repository that is kept apart is neither a fork nor a moved remote of the other.")
    if not request.repo and not (request.apart and _is_name(request.other)):
        raise InvalidInput("Name the repository too.", "`anchorline repo list` shows the known ones.")
    if request.apart and (request.other, request.repo) == ("*", ""):
        ensure_sampled(home, *repositories.every(home.database))
        parting.part_all_twins(context.database)
        return JoinedRepositories("", 0)
    if request.apart:
        parted = _part(context, request)
        return JoinedRepositories(parted.repository.name, parted.notes)
    into = repositories.named(context.database, request.repo)
    if not _is_name(request.other):
        joined = join_sighting(home, _recognition(home, request.other), into, request.fork)
    else:
        joined = join_repository(home, _other_than(context, request.other, into), into, request.fork)
    source, watch = repositories.get(context.database, into.id).source, watches.find(context.database, into)
    about = (joined.notes, joined.fork, joined.ended_watches, joined.locked_out)
    return JoinedRepositories(into.name, *about, source, watch is not None)


def _part(context: RequestContext, request: JoinRepositoriesRequest) -> Parted:
    home, database = context.home, context.home.database
    if not request.repo:
        repository = repositories.named(context.database, request.other)
        return parting.declare_apart(database, repository, histories.twins(database, repository.id))
    kept = repositories.named(context.database, request.repo)
    if not _is_name(request.other):
        return parting.part_sighting(home, _recognition(home, request.other), kept)
    if (former := joining.former(database, request.other)) and former.repository == kept.id:
        return parting.part_former(home, former, kept)
    return parting.declare_apart(database, _other_than(context, request.other, kept), [kept.id])


def _is_name(text: str) -> bool:
    return "/" not in text and ":" not in text


def _other_than(context: RequestContext, name: str, repository: Repository) -> Repository:
    if (other := repositories.named(context.database, name)).id == repository.id:
        raise InvalidInput(f"{name} already is the repository {repository.name}.")
    return other


def _recognition(home: Home, other: str) -> Recognition:
    """A URL is not fetched: a remote that the server cannot reach can be joined too."""
    url = parse_url(other)
    if os.path.isabs(other):
        if (checkout := os.path.exists(other) and find_checkout(other)) and not checkout.bare:
            return recognise_checkout(home, checkout)
        if not checkout:
            raise InvalidInput(f"There is no git repository at {other}.", "Write a remote that is gone as file://PATH.")
    return Recognition(home, OWNER, sighting_of_url(url), lambda: Evidence(History()))
