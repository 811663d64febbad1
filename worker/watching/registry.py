"""Starts, changes and ends the watching of a repository."""

from __future__ import annotations

import re
import secrets
import shutil
from base64 import b64decode
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from msgspec import structs

from ...core.errors import Conflict, GitError, InvalidInput
from ...core.progress import Progress
from ...indexer.git.remotes import list_remote
from ...indexer.git.urls import RemoteUrl
from ...memory import repositories, watches
from ...memory.access.vault import seal
from ...memory.repositories import Repository, Sighting
from ...memory.watches import Forge, Watch
from ..queue.scheduler import enqueue
from ..workspace import Workspace
from .credentials import Credentials, credentials_of, opened_remote, seal_credentials
from .fetching import refresh

DEFAULT_POLL_SECONDS = 60
_NAME = re.compile(r"\w[\w.-]{0,99}", re.ASCII)
_HOST_WORDS = {**{forge.value: forge for forge in Forge if forge is not Forge.PLAIN}, "codeberg": Forge.FORGEJO}
_API_PATHS = {Forge.GITHUB: "api/v3", Forge.GITLAB: "api/v4", Forge.GITEA: "api/v1", Forge.FORGEJO: "api/v1"}


@dataclass(frozen=True, repr=False)
class Wanted:
    """What is empty or None keeps its present value, or else gets the default."""

    url: RemoteUrl
    name: str
    credentials: Credentials
    branches: tuple[str, ...] = ()
    forge: Forge | None = None
    secret: str = ""
    poll_seconds: int | None = None
    api_url: str = ""
    project: str = ""


def start_watching(workspace: Workspace, wanted: Wanted, progress: Progress) -> tuple[Watch, str]:
    """Also returns the webhook's secret, if it had to be made up. A remote that cannot be read changes nothing."""
    database, url = workspace.database, wanted.url
    if not _NAME.fullmatch(wanted.name):
        raise InvalidInput(f"{wanted.name!r} cannot name a repository.", "Use letters, digits, `.`, `_` and `-`.")
    at_url = repositories.with_url(database, url.normal)
    namesake = next((one for one in repositories.every(database) if one.name == wanted.name), None)
    if at_url and at_url != namesake and (namesake or watches.find(database, at_url)):
        raise Conflict(f"{url.shown} is already known as {at_url.name}.", f"Give `--name {at_url.name}`.")
    known = at_url or namesake
    before = watches.find(database, known) if known else None
    made_secret = "" if wanted.secret or before else secrets.token_hex(24)
    watch = _settle(workspace, wanted, before, wanted.secret or made_secret)
    progress("Asking the remote", 0, 0)
    with opened_remote(workspace, watch) as opened:
        try:
            _, heads = list_remote(opened, workspace.home)
        except GitError as error:
            hint = "Check the URL. A private repository needs --token-file, --ssh-key or --github-app."
            raise GitError(error.message, error.hint or hint) from None
    if known and not at_url and not _shares_history(workspace, known, list(heads.values())):
        raise Conflict(f"Another repository is called {known.name}: {known.source}.", "Choose another with --name.")
    with database.write():
        repository = repositories.register(database, known, Sighting(url.shown, wanted.name, url.normal))
        watches.save(database, watch := replace(watch, repository=repository))
    progress("Fetching", 0, 0)
    try:
        refresh(workspace, watch)
    finally:
        enqueue(workspace, "fetch", repository)
    return watches.find(database, repository) or watch, made_secret


def forget(workspace: Workspace, repository: Repository) -> None:
    """Deletes all that came from the remote. The name, notes and anchors stay, for when it is added again."""
    database = workspace.database
    watches.remove(database, repository)
    with workspace.lock(repository):
        repositories.forget_branches(database, repository, repositories.branches(database, repository))
        workspace.graphs(repository).collect(())
        shutil.rmtree(workspace.folder(repository), ignore_errors=True)


def guess_forge(url: RemoteUrl) -> Forge:
    host = url.normal.partition("/")[0]
    return next((_HOST_WORDS[word] for word in re.split(r"[.:-]", host) if word in _HOST_WORDS), Forge.PLAIN)


def forge_address(url: RemoteUrl, forge: Forge) -> tuple[str, str]:
    """The likely address of the forge's API, and the project's path there."""
    if forge is Forge.PLAIN or url.is_folder:
        return "", ""
    parts = urlsplit(url.shown if "://" in url.shown else f"ssh://{url.shown.replace(':', '/', 1)}")
    steps = parts.path.strip("/").removesuffix(".git").split("/")
    # What precedes the owner is the folder that the forge is served under. With GitLab's groups, nobody can tell.
    under, project = ([], steps) if forge is Forge.GITLAB else (steps[:-2], steps[-2:])
    site = f"{parts.scheme}://{parts.netloc}" if url.is_http else f"https://{parts.hostname}"
    host = (parts.hostname or "").removeprefix("ssh.").removeprefix("www.")
    if host == "github.com" or host.endswith(".ghe.com"):
        return f"https://api.{host}", "/".join(project)
    return "/".join([site, *under, _API_PATHS[forge]]), "/".join(project)


def _settle(workspace: Workspace, wanted: Wanted, before: Watch | None, secret: str) -> Watch:
    url = wanted.url
    forge = wanted.forge or (before.forge if before else guess_forge(url))
    api_url, project = forge_address(url, forge)
    if before and (before.forge, before.repository.source) == (forge, url.shown):
        api_url, project = before.api_url, before.project
    api_url, project = _checked_api_url(wanted.api_url) or api_url, wanted.project.strip("/") or project
    credentials = _credentials(workspace, wanted, before)
    if credentials.app_key and not (forge is Forge.GITHUB and api_url and project):
        raise InvalidInput("A GitHub App works only with a repository on GitHub.", "Give `--forge github`.")
    poll_seconds = before.poll_seconds if before else DEFAULT_POLL_SECONDS
    return Watch(
        Repository(0, wanted.name, url.shown),
        forge,
        api_url,
        project,
        wanted.branches or (before.branches if before else ()),
        poll_seconds if wanted.poll_seconds is None else wanted.poll_seconds,
        credentials.login,
        seal_credentials(workspace, credentials),
        before.sealed_secret if before and not secret else seal(workspace.database, secret),
    )


def _credentials(workspace: Workspace, wanted: Wanted, before: Watch | None) -> Credentials:
    """New ones replace all the old. Those are never sent to another address than the one that they were given for."""
    given = wanted.credentials
    if wanted.url.authorization and not given.token:
        user, _, password = b64decode(wanted.url.authorization.split()[1]).decode().partition(":")
        given = structs.replace(given, user=user if password else "", token=password or user)
    if given.login or before is None or not before.login:
        return given
    if before.repository.source != wanted.url.shown or wanted.api_url.rstrip("/") not in ("", before.api_url):
        raise InvalidInput("The stored credentials were given for another address.", "Give them again.")
    return credentials_of(workspace, before)


def _checked_api_url(text: str) -> str:
    if text and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", text):
        raise InvalidInput("The API's address must look like https://git.example.com/api/v1, with no login in it.")
    return text.rstrip("/")


def _shares_history(workspace: Workspace, known: Repository, heads: list[str]) -> bool:
    """Whether a new URL may take over the name, as when the repository has moved to another forge."""
    mirror = workspace.mirror(known)
    if mirror.exists():
        return bool(mirror.present(heads))
    return not repositories.branches(workspace.database, known) and not watches.find(workspace.database, known)
