"""`repo add`, `repo list`, `repo remove`, `repo join`, `job list`, `job retry` and `worker`."""

from __future__ import annotations

import os
import sys

from ...core import limits
from ...core.errors import InvalidInput
from ..command import Run, argument, command
from ..output import Json, count, say, some_of, styled, table
from ..output.notes import state_of
from ..output.watches import accepts_bot, bot_row, job_name, watch_rows, watch_state

_FORGES = ("github", "gitlab", "gitea", "forgejo", "plain")
_OF_REPO = argument("--repo", metavar="NAME", help="only those of this repository")


@command(
    "repo add",
    "Watch a remote, and index every push",
    argument("url", metavar="URL", help="a git URL, or a folder on the server"),
    argument("--name", metavar="NAME", help="what --repo and the webhook call it (default: the end of the URL)"),
    argument("--branch", action="append", metavar="B", help="a branch or a pattern; `!B` leaves out (default: all)"),
    argument("--forge", choices=_FORGES, help="whose webhooks to expect (default: guessed from the host, else plain)"),
    argument("--secret", metavar="S", help="the webhook's secret (default: one is made, and printed once)"),
    argument("--secret-file", metavar="FILE", help="the same, kept out of the process list"),
    argument("--poll", type=int, metavar="SECONDS", help="how often to ask the remote (default: 60; 0 for never)"),
    argument("--token-file", metavar="FILE", help="an access token, for git over HTTPS and the forge's API"),
    argument("--ssh-key", metavar="FILE", help="a private key without a passphrase, for git over SSH"),
    argument("--github-app", metavar="ID", help="a GitHub App that is installed on the repository"),
    argument("--github-app-key", metavar="FILE", help="its private key"),
    argument("--api-url", metavar="URL", help="the forge's API, where the repository's URL does not tell it"),
    argument("--project", metavar="PATH", help="the project on the forge, such as team/shop, likewise"),
    argument("--bot", action="store_true", help="let the bot post the repository's own notes on pull requests"),
)
def add(run: Run) -> None:
    """Run it again to change a setting; the rest stay as they were. A FILE may be `-`, for standard input."""
    args = run.args
    if args.secret and args.secret_file:
        raise InvalidInput("Give --secret or --secret-file, not both.")
    answer = run.call(
        "add_repository",
        url=run.path(args.url) if ":" not in args.url and os.path.exists(args.url) else args.url,
        name=args.name,
        branches=args.branch,
        forge=args.forge,
        secret=args.secret or _read_secret(args.secret_file),
        poll_seconds=args.poll,
        token=_read_secret(args.token_file),
        ssh_key=_read_secret(args.ssh_key),
        github_app=args.github_app,
        github_app_key=_read_secret(args.github_app_key),
        api_url=args.api_url,
        project=args.project,
    )
    bot = answer["watch"]["bot"]
    if args.bot or (not run.json and accepts_bot(bot)):
        answer["watch"]["bot"] = run.call("bot_configure", repo=bot["repo"], open=[bot["default_namespace"]])["bot"]
    run.show(answer, lambda _: _show_added(answer, run.client.settings.public_url or run.client.url))


@command("repo list", "List the known repositories")
def list_repositories(run: Run) -> None:
    run.show(run.call("list_repositories"), _show_repositories)


@command("repo remove", "Stop watching a repository, and delete its index", argument("name", metavar="NAME"))
def remove(run: Run) -> None:
    """Its notes are kept, and follow the code again when it is added or indexed again."""
    answer = run.call("remove_repository", repo=run.args.name)
    run.show(answer, lambda _: say("Removed", styled(answer["name"], "bold"), "and its index. Its notes are kept."))


@command(
    "repo join",
    "Make two repositories one, or keep them apart",
    argument("other", metavar="OTHER", help="a repository's name, a URL, or the path of a checkout, such as `.`"),
    argument("name", nargs="?", metavar="NAME", help="the repository that stays (with --apart, default: every twin)"),
    argument("--apart", action="store_true", help="they are different projects: part them, or keep them apart"),
    argument("--moved", action="store_true", help="OTHER is where the project is now: its commits move the branches"),
    argument("--fork", action="store_true", help="OTHER shares the notes, but moves no branch"),
)
def join(run: Run) -> None:
    """Every note is kept, and stays in its namespace. Without --moved or --fork, OTHER counts as a fork if NAME is
    watched, or if someone could otherwise read code that they were not given. `'*' --apart` parts all twins.
    """
    args = run.args
    if args.moved and args.fork:
        raise InvalidInput("Give --moved or --fork, not both.")
    fork = args.fork if args.moved or args.fork else None
    answer = run.call("join_repositories", other=_other(run), repo=args.name, apart=args.apart, fork=fork)
    run.show(answer, lambda _: _show_parted(answer, args.name) if args.apart else _show_joined(answer, args.fork))


@command(
    "job list",
    "List the jobs that wait, run or have failed",
    argument("--failed", action="store_true", help="only those that have used up their attempts"),
    _OF_REPO,
)
def list_jobs(run: Run) -> None:
    run.show(run.call("job_list", repo=run.args.repo, failed=run.args.failed), _show_jobs)


@command(
    "job retry",
    "Run failed jobs again",
    argument("ids", nargs="*", type=int, metavar="ID", help="a job (default: every one that has failed)"),
    _OF_REPO,
)
def retry_jobs(run: Run) -> None:
    answer = run.call("job_retry", ids=run.args.ids, repo=run.args.repo)
    jobs = answer["jobs"]
    run.show(answer, lambda _: say(f"{count(len(jobs), 'job')} will run again." if jobs else "No job has failed."))


@command("worker", "Index pushes for a server, taking jobs from Redis")
def worker(run: Run) -> None:
    """It needs ANCHORLINE_REDIS_URL. On another host it also needs ANCHORLINE_URL and an admin's ANCHORLINE_TOKEN."""
    settings = run.client.settings
    if not settings.redis_url:
        hint = "Set it here and for the server. Without Redis, the server does this work itself."
        raise InvalidInput("A worker needs ANCHORLINE_REDIS_URL.", hint)
    from ...core.process import start_logging
    from ...worker.queue.supervisor import run_worker

    start_logging(settings.log_format)
    run_worker(run.client)


def _other(run: Run) -> str:
    """A team's server knows a checkout on this machine by its remote."""
    other = run.args.other
    if other not in (".", "..") and ("/" not in other or (":" in other and not os.path.exists(other))):
        return other
    path = run.path(other)
    # An absolute path that is no checkout here may be one on the server.
    is_local = os.path.exists(f"{path}/.git" if os.path.isabs(other) else path)
    if run.client.url and is_local and (sent := run.client.where({"checkout": path, "committed": True}).get("sent")):
        from urllib.parse import quote

        return f"file://{quote(sent['remote'])}" if os.path.isabs(sent["remote"]) else sent["remote"]
    return path


def _read_secret(path: str | None) -> str | None:
    if path is None:
        return None
    from ...indexer.text import clean_text

    with sys.stdin.buffer if path == "-" else open(path, "rb") as file:
        text = clean_text(file.read(4 * limits.SECRET_CHARS)).strip()
    if not text:
        raise InvalidInput(f"{'Standard input' if path == '-' else path} holds no text.")
    return text


def _show_added(answer: Json, server: str) -> None:
    watch = answer["watch"]
    say(styled("Watching", "green"), styled(answer["name"], "bold"), f"({answer['source']})")
    rows = watch_rows(watch, server.rstrip("/"))
    if answer["secret"]:
        rows.append(("Secret", f"{answer['secret']} (for the webhook; it is not shown again)"))
    table((), [(styled(label, "dim"), value) for label, value in rows], indent=2)
    if not answer["default_branch"]:
        say(styled(f"The remote has no {'such branch' if watch['branches'] else 'commits'} yet.", "yellow"))


def _show_joined(answer: Json, asked_for_fork: bool) -> None:
    name = answer["repo"]
    brought = f", with {count(answer['notes'], 'note')}" if answer["notes"] else ""
    say(styled("Joined", "green"), " to ", styled(name, "bold"), f"{brought}.", separator="")
    if answer["fork"]:
        say(f"It counts as a fork: it shares the notes, but its commits stay private and move no branch of {name}.")
    say(f"{name} is {'watched at' if answer['is_watched'] else 'fetched from'} {answer['source']}.")
    if answer["is_watched"] and not asked_for_fork:
        say(f"If the project has moved, run `anchorline repo add URL --name {name}` to watch the new remote.")
    elif answer["fork"] and not asked_for_fork:
        say(f"If the project has moved, run `anchorline repo join URL {name} --moved`.")
    for ended in answer["ended_watches"]:
        say(styled(f"The remote of {ended} is no longer watched.", "yellow"))
    for who in answer["locked_out"]:
        say(styled(f"{who} may not use {name}. `anchorline grant {who} --repo {name}` changes that.", "yellow"))


def _show_parted(answer: Json, kept: str | None) -> None:
    name = styled(answer["repo"], "bold") if answer["repo"] else "Each"
    say(name, f"is a repository of its own, apart from {kept or 'every twin'}.")
    if answer["notes"]:
        say(f"{count(answer['notes'], 'note')} went with it. No note has changed its namespace.")


def _show_repositories(answer: Json) -> None:
    if not answer["repositories"]:
        say("No repository is known yet. Run `anchorline index` in a git checkout, or `anchorline repo add URL`.")
    rows = [
        (one["name"], ", ".join(filter(None, one["branches"])), one["source"], watch_state(one["watch"]))
        for one in answer["repositories"]
    ]
    table(("Name", "Indexed branches", "Source", "Watched"), rows)
    shown: set[str] = set()
    for one in answer["repositories"]:
        if twins := [twin for twin in one["twins"] if not shown.issuperset((one["name"], twin))]:
            shown.update([one["name"], *twins])
            other = "OTHER" if twins[1:] else twins[0]
            advice = f"`anchorline repo join {other} {one['name']}` makes two one; with `--apart` they stay two."
            say(styled(f"{one['name']} shares history with {some_of(twins)}.", "yellow"), advice)
    if len(shown) > 2:
        say("Once those that are one project are joined, `anchorline repo join '*' --apart` keeps all the rest apart.")


def _show_jobs(answer: Json) -> None:
    if not answer["jobs"]:
        say("There are no such jobs.")
    rows = [
        (job["id"], job["repo"], job_name(job), job["state"], job["since"], job["attempts"], job["problem"])
        for job in answer["jobs"]
    ]
    table(("Id", "Repository", "Job", "State", "Since", "Failures", "Problem"), rows)


_REPO = argument("--repo", metavar="NAME", required=True, help="a watched repository")
_NAMESPACES = argument("namespaces", nargs="+", metavar="NAMESPACE")
_TEXT_CHARS = 60


@command("bot show", "Show what the pull request bot may do", _REPO)
def show_bot(run: Run) -> None:
    run.show(run.call("bot_show", repo=run.args.repo), _show_bot)


@command("bot open", "Let the bot post the notes of a namespace", _NAMESPACES, _REPO)
def open_namespaces(run: Run) -> None:
    """Everyone who can read the repository's pull requests can then read those notes."""
    _configure(run, open=run.args.namespaces)


@command("bot close", "Stop the bot from posting the notes of a namespace", _NAMESPACES, _REPO)
def close_namespaces(run: Run) -> None:
    """They are taken out of the comments on open pull requests. A forge may keep a comment's earlier versions."""
    _configure(run, close=run.args.namespaces)


@command(
    "bot set",
    "Choose the commit status, and where flags are sent",
    argument("--status", choices=("advisory", "blocking", "off"), help="`blocking` fails while a note is stale"),
    argument("--webhook", metavar="URL", help="send each flag of the default branch here; prints a new secret"),
    argument("--no-webhook", action="store_true", help="stop sending flags"),
    _REPO,
)
def change(run: Run) -> None:
    args = run.args
    if args.webhook and args.no_webhook:
        raise InvalidInput("Give --webhook or --no-webhook, not both.")
    if not (args.status or args.webhook or args.no_webhook):
        raise InvalidInput("There is nothing to change.", "Give --status, --webhook or --no-webhook.")
    _configure(run, status=args.status, webhook="" if args.no_webhook else args.webhook or None)


@command(
    "bot flags",
    "List the notes that are stale on the default branch, with their owners",
    argument("--owner", metavar="NAME", help="only those of this person or team"),
    _REPO,
)
def flags(run: Run) -> None:
    """The owner is the note's author, or else whoever CODEOWNERS names."""
    run.show(run.call("flag_list", repo=run.args.repo, owner=run.args.owner), _show_flags)


def _configure(run: Run, **fields: object) -> None:
    answer = run.call("bot_configure", repo=run.args.repo, **fields)
    run.show(answer, lambda _: _show_bot(answer["bot"], answer["secret"]))


def _show_bot(bot: Json, secret: str = "") -> None:
    rows = [bot_row(bot)]
    if secret:
        rows.append(("Secret", f"{secret} (it signs each message, and is not shown again)"))
    table((), [(styled(label, "dim"), value) for label, value in rows])


def _show_flags(answer: Json) -> None:
    if not answer["flags"]:
        say(f"No flag to list on {answer['branch']}.")
    rows = [
        (flag["id"], " ".join(flag["owners"]) or "nobody", state_of(flag), flag["on"], _start(flag["text"]))
        for flag in answer["flags"]
    ]
    table(("Note", "Owner", "State", "On", "Text"), rows)


def _start(text: str) -> str:
    return text if len(text) <= _TEXT_CHARS else text[: _TEXT_CHARS - 1] + "…"
