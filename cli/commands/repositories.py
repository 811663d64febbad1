"""The commands for repositories, their jobs and the pull request bot."""

from __future__ import annotations

import os
import sys

from ...core import limits
from ...core.errors import InvalidInput
from ..command import CommandRun, UsageError, argument, command, flag, forward
from ..output import Json, count, echo, join_some, labelled, styled, table
from ..output.notes import concern_label, shorten, unrelated_line
from ..output.watches import bot_row, job_name, watch_rows, watch_state

_FORGES = ("github", "gitlab", "gitea", "forgejo", "plain")
_OF_REPO = argument("--repo", metavar="NAME", help="only those of this repository")
_REPO = argument("--repo", metavar="NAME", required=True, help="a watched repository")
_NAMESPACES = argument("namespaces", nargs="*", metavar="NAMESPACE")
_USERS = argument(
    "--uses-in", action="append", metavar="REPO", help="a repository that depends on this one; repeatable"
)
_TEXT_CHARS = 60
_COMMIT_CHARS = 10


@command(
    "repo add",
    "Watch a remote, and index every push",
    argument("url", metavar="URL", help="a git URL, or a folder on the server"),
    argument("--name", metavar="NAME", help="what --repo and the webhook call it (default: the end of the URL)"),
    argument("--branch", action="append", metavar="B", help="a branch or a pattern; `!B` leaves out (default: all)"),
    argument("--forge", choices=_FORGES, help="whose webhooks to expect (default: guessed from the host, else plain)"),
    argument("--secret", metavar="S", help="the webhook's secret (default: one is made, and printed once)"),
    argument("--secret-file", metavar="FILE", help="a file with that secret, which keeps it out of the process list"),
    flag("--renew-secret", "make a new secret in place of the present one, and print it once"),
    argument("--poll", type=int, metavar="SECONDS", help="how often to ask the remote (default: 60; 0 for never)"),
    argument("--token-file", metavar="FILE", help="an access token, for git over HTTPS and the forge's API"),
    argument("--ssh-key", metavar="FILE", help="a private key without a passphrase, for git over SSH"),
    argument("--github-app", metavar="ID", help="a GitHub App that is installed on the repository"),
    argument("--github-app-key", metavar="FILE", help="its private key"),
    flag("--drop-credentials", "delete the stored token and keys"),
    argument("--api-url", metavar="URL", help="the forge's API, where the repository's URL does not tell it"),
    argument(
        "--project", metavar="PATH", help="the project on the forge, such as team/shop, where the URL does not tell it"
    ),
    flag("--bot", "let the bot post the repository's own notes, and outdated documents, on pull requests"),
)
def add(run: CommandRun) -> None:
    """Run this again to change a setting; the rest stay as they were. A FILE may be `-`, for standard input."""
    args = run.args
    run.refuse_both("secret", "secret-file")
    answer = run.call(
        "add_repository",
        url=run.path(args.url) if ":" not in args.url and os.path.exists(args.url) else args.url,
        branches=args.branch,
        secret=args.secret or _read_secret(args.secret_file),
        poll_seconds=args.poll,
        token=_read_secret(args.token_file),
        ssh_key=_read_secret(args.ssh_key),
        github_app_key=_read_secret(args.github_app_key),
        **run.fields("name", "forge", "github_app", "api_url", "project", "renew_secret", "drop_credentials"),
    )
    bot = answer["watch"]["bot"]
    if args.bot or (not run.json and _offer_bot(bot)):
        answer["watch"]["bot"] = run.call("bot_configure", repo=bot["repo"], open=[bot["default_namespace"]])["bot"]
    run.show(answer, lambda _: _print_added(answer, run.client.settings.public_url or run.client.url))


@forward("repo list", "List the known repositories")
def list_repositories(answer: Json) -> None:
    rows = []
    for repository in answer["repositories"]:
        behind = repository.get("behind", ())
        branches = ", ".join(f"{name} (behind)" if name in behind else name for name in repository["branches"] if name)
        rows.append((repository["name"], branches, repository["source"], watch_state(repository["watch"])))
    empty = "No repository is known yet. Run `anchorline index` in a git checkout, or `anchorline repo add URL`."
    table(("Name", "Indexed branches", "Source", "Watched"), rows, empty=empty)
    shown: set[str] = set()
    for repository in answer["repositories"]:
        if twins := [twin for twin in repository["twins"] if not shown.issuperset((repository["name"], twin))]:
            shown.update([repository["name"], *twins])
            other = "OTHER" if twins[1:] else twins[0]
            advice = f"`anchorline repo join {other} {repository['name']}` makes two one; with `--apart` they stay two."
            echo(styled(f"{repository['name']} shares history with {join_some(twins)}.", "yellow"), advice)
    if len(shown) > 2:
        echo("Once those that are one project are joined, `anchorline repo join '*' --apart` keeps all the rest apart.")


@forward(
    "repo ties",
    "List what a repository depends on and which others use it, and why",
    flag("--all", "those of every repository, as outside a checkout"),
    where=True,
)
def list_ties(answer: Json) -> None:
    """Manifests make the ties. In .anchorline.toml, `depends_on` adds one and `ignore_dependencies` removes one."""
    rows = []
    for tie in answer["ties"]:
        pin = tie["locked"] or tie["required"]
        remarks = tie["reason"] if tie["certain"] else styled(tie["reason"], "yellow")
        wanted = pin[:_COMMIT_CHARS] if len(pin) >= 40 and pin.isalnum() else pin or "any"
        rows.append((tie["user"], styled(tie["library"], "cyan"), wanted, tie["version"], remarks))
    whose = f"{answer['repo']} is tied to no other repository" if answer["repo"] else "No two repositories are tied"
    empty = f"{whose}. Index the others, or name them in `depends_on` in .anchorline.toml."
    table(("Repository", "Depends on", "Wants", "Indexed", "Why"), rows, empty=empty)
    for mismatch in dict.fromkeys(tie["mismatch"] for tie in answer["ties"] if tie["mismatch"]):
        echo(styled(mismatch, "yellow"))
    for problem in answer["problems"]:
        echo(styled(f"{problem['repo']}, {problem['path']}: {problem['detail']}", "yellow"))


@forward("repo remove", "Stop watching a repository, and delete its index", argument("repo", metavar="NAME"))
def remove_repository(answer: Json) -> None:
    """The repository's notes are kept, and follow the code again when it is added or indexed again."""
    echo("Removed", styled(answer["name"], "bold"), "and its index. Its notes are kept.")


@command(
    "repo join",
    "Merge two repositories into one, or keep them apart",
    argument("other", metavar="OTHER", help="a repository's name, a URL, or the path of a checkout, such as `.`"),
    argument("name", nargs="?", metavar="NAME", help="the repository that stays (with --apart, default: every twin)"),
    flag("--apart", "they are different projects: part them, or keep them apart"),
    flag("--moved", "OTHER is where the project is now: its commits move the branches"),
    flag("--fork", "OTHER shares the notes, but moves no branch"),
)
def join(run: CommandRun) -> None:
    """Every note is kept, and stays in its namespace. Without --moved or --fork, OTHER counts as a fork if NAME is
    watched, or if someone could otherwise read code that they were not given. `'*' --apart` parts all twins.
    """
    args = run.args
    run.refuse_both("moved", "fork")
    fork = args.fork if args.moved or args.fork else None
    answer = run.call("join_repositories", other=_other(run), repo=args.name, apart=args.apart, fork=fork)
    run.show(answer, lambda _: _print_parted(answer, args.name) if args.apart else _print_joined(answer, args.fork))


@forward(
    "job list",
    "List the jobs that wait, run or have failed",
    flag("--failed", "only those that have used up their attempts"),
    _OF_REPO,
)
def job_list(answer: Json) -> None:
    rows = [
        (job["id"], job["repo"], job_name(job), job["state"], job["since"], job["attempts"], job["problem"])
        for job in answer["jobs"]
    ]
    table(("Id", "Repository", "Job", "State", "Since", "Failures", "Problem"), rows, empty="There are no such jobs.")


@forward(
    "job retry",
    "Run failed jobs again",
    argument("ids", nargs="*", type=int, metavar="ID", help="a job (default: every one that has failed)"),
    _OF_REPO,
)
def job_retry(answer: Json) -> None:
    echo(f"{count(len(answer['jobs']), 'job')} will run again." if answer["jobs"] else "No job has failed.")


@forward("bot show", "Show what the pull request bot may do", _REPO)
def bot_show(answer: Json) -> None:
    _print_bot(answer)


@command("bot open", "Let the bot post the notes of a namespace, or name a repository", _NAMESPACES, _USERS, _REPO)
def open_namespaces(run: CommandRun) -> None:
    """Everyone who can read the repository's pull requests can then read those notes. With --uses-in, they also
    see where that repository uses what a pull request removes or gives another signature.
    """
    _require_subject(run)
    _configure(run, open=run.args.namespaces, open_users=run.args.uses_in)


@command(
    "bot close", "Stop the bot from posting a namespace's notes, or naming a repository", _NAMESPACES, _USERS, _REPO
)
def close_namespaces(run: CommandRun) -> None:
    """The notes are taken out of comments on open pull requests. A forge may keep earlier versions."""
    _require_subject(run)
    _configure(run, close=run.args.namespaces, close_users=run.args.uses_in)


@command(
    "bot set",
    "Choose the commit status, whether documents are checked, and where flags are sent",
    argument("--status", choices=("advisory", "blocking", "off"), help="`blocking` fails until all is settled"),
    flag("--documents", "report the documents that become wrong, even with no namespace open"),
    flag("--no-documents", "report only notes"),
    argument("--webhook", metavar="URL", help="send each flag of the default branch here; prints a new secret"),
    flag("--no-webhook", "stop sending flags"),
    _REPO,
)
def set_bot(run: CommandRun) -> None:
    args = run.args
    run.refuse_both("webhook", "no-webhook")
    run.refuse_both("documents", "no-documents")
    documents = args.documents if args.documents or args.no_documents else None
    if not (args.status or args.webhook or args.no_webhook) and documents is None:
        raise InvalidInput("There is nothing to change.", "Give --status, --[no-]documents or --[no-]webhook.")
    _configure(run, status=args.status, documents=documents, webhook="" if args.no_webhook else args.webhook or None)


@forward(
    "bot flags",
    "List the notes that are stale on the default branch, with their owners",
    argument("--owner", metavar="NAME", help="only those of this person or team"),
    _REPO,
)
def flag_list(answer: Json) -> None:
    """The owner is the note's author, or else whoever CODEOWNERS names."""
    rows = []
    for note in answer["flags"]:
        owners = " ".join(note["owners"]) or "nobody"
        rows.append((note["id"], owners, concern_label(note), note["on"], shorten(note["text"], _TEXT_CHARS)))
    table(("Note", "Owner", "State", "On", "Text"), rows, empty=f"No flag to list on {answer['branch']}.")
    if folded := unrelated_line([(flag["id"], flag["why"]) for flag in answer["unrelated"]], answer["flags"]):
        echo(styled(f"{folded} `anchorline note list --stale` lists them last.", "dim"))


def _other(run: CommandRun) -> str:
    """Return OTHER as the server knows it. A team's server knows a checkout on this machine by its remote."""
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


def _print_added(answer: Json, server: str) -> None:
    watch = answer["watch"]
    echo(styled("Watching", "green"), styled(answer["name"], "bold"), f"({answer['source']})")
    rows = watch_rows(watch, server.rstrip("/"))
    if answer["secret"]:
        rows.append(("Secret", f"{answer['secret']} (for the webhook; it is not shown again)"))
    labelled(rows, indent=2)
    if not answer["default_branch"]:
        echo(styled(f"The remote has no {'such branch' if watch['branches'] else 'commits'} yet.", "yellow"))
    elif watch.get("unmatched"):
        echo(styled(watch["unmatched"], "yellow"))


def _print_joined(answer: Json, asked_for_fork: bool) -> None:
    name = answer["repo"]
    brought = f", with {count(answer['notes'], 'note')}" if answer["notes"] else ""
    echo(styled("Joined", "green"), " to ", styled(name, "bold"), f"{brought}.", separator="")
    if answer["fork"]:
        echo(f"It counts as a fork: it shares the notes, but its commits stay private and move no branch of {name}.")
    echo(f"{name} is {'watched at' if answer['is_watched'] else 'fetched from'} {answer['source']}.")
    if answer["is_watched"] and not asked_for_fork:
        echo(f"If the project has moved, run `anchorline repo add URL --name {name}` to watch the new remote.")
    elif answer["fork"] and not asked_for_fork:
        echo(f"If the project has moved, run `anchorline repo join URL {name} --moved`.")
    for ended in answer["ended_watches"]:
        echo(styled(f"The remote of {ended} is no longer watched.", "yellow"))
    for who in answer["locked_out"]:
        echo(styled(f"{who} may not use {name}. `anchorline grant {who} --repo {name}` changes that.", "yellow"))


def _print_parted(answer: Json, kept: str | None) -> None:
    name = styled(answer["repo"], "bold") if answer["repo"] else "Each"
    echo(name, f"is a repository of its own, apart from {kept or 'every twin'}.")
    if answer["notes"]:
        echo(f"{count(answer['notes'], 'note')} went with it. No note has changed its namespace.")


def _require_subject(run: CommandRun) -> None:
    if not (run.args.namespaces or run.args.uses_in):
        raise UsageError("Give a namespace, or --uses-in REPO.")


def _configure(run: CommandRun, **fields: object) -> None:
    answer = run.call("bot_configure", repo=run.args.repo, **fields)
    run.show(answer, lambda _: _print_bot(answer["bot"], answer["secret"]))


def _print_bot(bot: Json, secret: str = "") -> None:
    rows = [bot_row(bot)]
    if secret:
        rows.append(("Secret", f"{secret} (it signs each message, and is not shown again)"))
    labelled(rows)


def _offer_bot(bot: Json) -> bool:
    """Ask the user at the terminal, if there is one, whether the bot may post the default namespace's notes."""
    if bot["namespaces"] or not bot["can_comment"] or sys.stdin.closed or not (os.isatty(0) and os.isatty(1)):
        return False
    question = (
        f"May the bot post notes of the namespace {bot['default_namespace']} on pull requests?\n"
        "It will also report the documents that they make wrong.\n"
        "Everyone who can read a pull request will see those notes. [y/N] "
    )
    try:
        return input(question).strip().lower() in ("y", "yes")
    except (EOFError, KeyboardInterrupt):  # The webhook's secret has yet to be shown.
        return False
