"""The pull request bot's settings, the jobs that a change makes for it, and the flags of a default branch."""

from __future__ import annotations

import re
import secrets
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.model import Concern, Grade, State
from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded, NotFound
from ...core.limits import PATH_CHARS
from ...memory.access.caller import Role
from ...memory.access.vault import seal
from ...memory.notes import notes
from ...memory.repositories import bots, repositories, watches
from ...memory.repositories.bots import SECRET_PREFIX, Bot, StatusMode
from ...memory.repositories.watches import Watch
from ..context import RequestContext
from ..home import Home
from ..jobs import enqueue
from ..notes.views import view_of
from ..requests import Request, Where, text_field
from ..staleness.flags import OwnerSource, flags_of
from ..staleness.review import states_of

_URL = re.compile(r"https?://[^\s/?#]+([/?][^\s#]*)?")
_Name = Annotated[str, text_field("A namespace.", limits.NAME_CHARS)]
_Names = Annotated[tuple[_Name, ...], Meta(max_length=limits.BOT_NAMESPACES)]
_Repositories = Annotated[
    tuple[Annotated[str, text_field("A repository's name.")], ...], Meta(max_length=limits.BOT_NAMESPACES)
]


class BotRequest(Request):
    repo: Annotated[str, text_field("A repository's name.")]


class BotConfigureRequest(BotRequest):
    open: Annotated[_Names, Meta(description="Namespaces to post from.")] = ()
    close: Annotated[_Names, Meta(description="Namespaces to stop posting from.")] = ()
    status: Annotated[StatusMode | None, Meta(description="How the commit status behaves.")] = None
    webhook: Annotated[str, text_field("For admins: a URL to send flags to. Empty ends it.", PATH_CHARS)] | None = None
    documents: Annotated[bool | None, Meta(description="Whether to report the documents that become wrong.")] = None
    open_users: Annotated[_Repositories, Meta(description="Repositories whose uses of changed code it may name.")] = ()
    close_users: Annotated[_Repositories, Meta(description="Repositories to stop naming.")] = ()


class ConfiguredBot(Struct):
    bot: BotView
    secret: Annotated[str, Meta(description="What signs messages to a new webhook. It is never shown again.")]


class FlagListRequest(BotRequest):
    owner: Annotated[str, text_field("Only those of this owner.")] = ""


class FlagView(Struct):
    id: Annotated[str, Meta(description="The note's.")]
    text: str
    namespace: str
    state: State
    grade: Grade | None
    on: str
    owners: list[str]
    owner_source: OwnerSource
    concern: Concern | None
    why: Annotated[str, Meta(description="The reason for `concern`, in a few words.")]


class FlagList(Struct):
    branch: str
    commit: str
    flags: Annotated[list[FlagView], Meta(description="One for each anchor, the most urgent first.")]
    unrelated: Annotated[list[FlagView], Meta(description="Changes that do not bear on their notes.")]


class BotView(Struct):
    repo: str
    namespaces: Annotated[list[str], Meta(description="Open to the bot, and readable by you.")]
    default_namespace: Annotated[
        str, Meta(description="Where the repository's notes go. Empty if you may not read it.")
    ]
    can_comment: Annotated[bool, Meta(description="Whether it has a forge's API, and a token or an App for it.")]
    status: StatusMode
    webhook: Annotated[bool, Meta(description="Whether flags are sent to an outgoing webhook.")]
    documents: Annotated[bool, Meta(description="Whether it reports the documents that become wrong.")]
    users: Annotated[list[str], Meta(description="The other repositories that it may name, and you may use.")]


def bot_show(context: RequestContext, request: BotRequest) -> BotView:
    """Say what the pull request bot may do in a watched repository."""
    return bot_view(context, _watch(context, request.repo))


def bot_configure(context: RequestContext, request: BotConfigureRequest) -> ConfiguredBot:
    """Change what the bot may do. Everyone who can read a pull request can read the notes of an open namespace."""
    database, secret = context.database, ""
    with database.write():
        watch = _watch(context, request.repo)
        old = bots.of(database, watch.repository)
        bot = replace(old, namespaces=_namespaces(context, old, request), status=request.status or old.status)
        bot = replace(bot, users=_users(context, old, request))
        if request.documents is not None:
            bot = replace(bot, documents=request.documents)
        if request.webhook is not None:
            context.caller.require(Role.ADMIN, "Choosing where the server sends flags")
            if request.webhook and not (_URL.fullmatch(request.webhook) and request.webhook.isprintable()):
                raise InvalidInput("The webhook's address must look like https://example.com/hook.")
            secret = request.webhook and SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
            url, key = (text and seal(database, text) for text in (request.webhook, secret))
            bot = replace(bot, sealed_webhook=url, sealed_webhook_secret=key)
        bots.save(database, bot)
        _enqueue_updates(context.home, bot, bots.pull_requests(context.home.database, bot.repository))
        enqueue(context.home, "pull_requests", bot.repository)
    return ConfiguredBot(bot_view(context, watch), secret)


def flag_list(context: RequestContext, request: FlagListRequest) -> FlagList:
    """List the notes that are stale on the default branch, each with its owner: its author, else by CODEOWNERS."""
    revision = context.revision(Where(repo=request.repo))
    states, wanted = states_of(context.home, revision), _comparable(request.owner)
    answer = FlagList(revision.branch, revision.head, [], [])
    for flag in flags_of(context.database, states, states.stale()).values():
        if not wanted or wanted in map(_comparable, flag.owners):
            note, position = flag.note, flag.position
            code = {"state": position.state, "grade": position.verdict.grade, "on": str(position.last_place)}
            code |= {"concern": position.concern, "why": position.verdict.why}
            view = view_of(FlagView, flag, id=note.public_id, text=note.text, namespace=note.namespace, **code)
            (answer.flags if position.is_raised else answer.unrelated).append(view)
    return answer


def bot_view(context: RequestContext, watch: Watch) -> BotView:
    repository, reads = watch.repository, context.caller.reads
    bot, default = bots.of(context.database, repository), notes.default_namespace(context.database, repository)
    shown = [name for name in bot.namespaces if name in reads]
    default = default if default in reads else ""
    return BotView(
        repo=repository.name,
        namespaces=shown,
        default_namespace=default,
        can_comment=watch.can_use_api,
        status=bot.status,
        webhook=bool(bot.sealed_webhook),
        documents=bot.checks_documents,
        users=[name for name in bot.users if name in context.caller.repositories],
    )


def enqueue_for_changed_notes(home: Home) -> None:
    """Enqueue the bot's jobs for the notes that have changed. It asks neither git nor the forge."""
    database = home.database
    if not bots.has_news(database):
        return
    with database.write():
        for repository, paths in bots.take_news(database).items():
            bot = bots.of(database, repositories.get(database, repository))
            _enqueue_updates(home, bot, bots.pull_requests_touching(database, bot.repository, paths))


def _watch(context: RequestContext, name: str) -> Watch:
    if watch := watches.find(context.database, repositories.named(context.database, name)):
        return watch
    raise NotFound(f"The repository {name} is not watched, so it has no bot.", "Run `anchorline repo add URL`.")


def _namespaces(context: RequestContext, bot: Bot, request: BotConfigureRequest) -> tuple[str, ...]:
    """Return the namespaces open after the request. One need not exist yet, but a pattern is refused."""
    for name in request.open:  # With a pattern, a namespace could be opened just by being created.
        context.caller.require_write(notes.checked_namespace(name))
    for name in request.close:
        # Silence here would let someone believe that notes had stopped being posted.
        if name not in bot.namespaces or name not in context.caller.reads:
            shown = [opened for opened in bot.namespaces if opened in context.caller.reads]
            raise NotFound(f"The namespace {name!r} is not open to the bot of {request.repo}.", "", shown)
    names = {*bot.namespaces, *request.open} - set(request.close)
    if len(names) > limits.BOT_NAMESPACES:
        raise LimitExceeded(f"At most {limits.BOT_NAMESPACES} namespaces may be open to a repository's bot.")
    return tuple(sorted(names))


def _users(context: RequestContext, bot: Bot, request: BotConfigureRequest) -> tuple[str, ...]:
    """Return the other repositories that are open after the request. Only one who may use a repository opens it."""
    opened, closed = (
        {repositories.named(context.database, name).name for name in names}
        for names in (request.open_users, request.close_users)
    )
    if unopened := closed - set(bot.users):
        raise NotFound(f"The repository {min(unopened)} is not open to the bot of {request.repo}.")
    return tuple(sorted({*bot.users, *opened} - closed - {bot.repository.name}))


def _comparable(owner: str) -> str:
    return owner.removeprefix("@").casefold()


def _enqueue_updates(home: Home, bot: Bot, numbers: Iterable[int]) -> None:
    """Enqueue a job for each of these pull requests, and one for the outgoing webhook if there is one."""
    for number in numbers:
        enqueue(home, "pull_request", bot.repository, str(number))
    if bot.sealed_webhook:
        enqueue(home, "flags", bot.repository)
