"""Describing a watched repository, its jobs and its pull request bot."""

from __future__ import annotations

from . import Json, count, styled

_JOBS_SHOWN = 5


def watch_state(watch: Json | None) -> str:
    if watch is None:
        return "no"
    if watch["problem"]:
        return styled(f"yes, but the remote is unreachable: {watch['problem']}", "red")
    if failed := sum(job["state"] == "failed" for job in watch["jobs"]):
        return styled(f"yes, with {count(failed, 'failed job')}", "red")
    return "yes"


def watch_rows(watch: Json, server: str = "") -> list[tuple[str, object]]:
    polled = f"polled every {watch['poll_seconds']} s" if watch["poll_seconds"] else "never polled"
    delivered = f"last delivery {watch['delivered_at']}" if watch["delivered_at"] else "no delivery yet"
    remote = f"answered {watch['reached_at']}" + (watch["login"] and f", with {watch['login'].replace('_', ' ')}")
    if watch["problem"]:
        remote = styled(f"unreachable (last answered {watch['reached_at'] or 'never'}): {watch['problem']}", "red")
    rows: list[tuple[str, object]] = [
        ("Branches", f"{' '.join(watch['branches']) or 'all'}, {polled}"),
        ("Webhook", f"{server}{watch['webhook']} ({watch['forge']}), {delivered}"),
        ("Remote", remote),
        bot_row(watch["bot"]),
    ]
    if watch["workers"] is not None:
        rows.append(("Workers", watch["workers"] or styled("none; pushes wait for `anchorline worker`", "red")))
    jobs = [job for job in watch["jobs"] if job["kind"] != "fetch" or job["attempts"]]
    for job in sorted(jobs, key=lambda job: not job["problem"])[:_JOBS_SHOWN]:
        line = f"{job_name(job)}, {job['state']}"
        rows.append((f"Job {job['id']}", styled(f"{line}: {job['problem']}", "red") if job["problem"] else line))
    if len(jobs) > _JOBS_SHOWN:
        rows.append(("", f"and {len(jobs) - _JOBS_SHOWN} more; `anchorline job list` shows them"))
    return rows


def job_name(job: Json) -> str:
    return f"{job['kind'].replace('_', ' ')} {job['subject']}".strip()


def bot_row(bot: Json) -> tuple[str, object]:
    names, flags = ", ".join(bot["namespaces"]), "; flags go to a webhook" if bot["webhook"] else ""
    if not bot["can_comment"] and not bot["webhook"]:
        opened = f", though {names} may be posted" if names else ""
        return "PR bot", f"off{opened}; `anchorline repo add` needs --forge, and --token-file or --github-app"
    documents = bot["can_comment"] and bot.get("documents")
    uses = f"uses in {', '.join(bot['users'])}" if bot["can_comment"] and bot.get("users") else ""
    subjects = " and ".join(filter(None, ["documents" if documents else "", uses]))
    if subjects and not names:
        return "PR bot", f"reports only {subjects}, since no namespace is open to it; commit status {bot['status']}"
    if not names:
        remedy = f"`anchorline bot open {bot['default_namespace'] or 'NAMESPACE'} --repo {bot['repo']}`"
        alone = ", and `bot set --documents` reports only documents" if bot["can_comment"] else ""
        return "PR bot", styled(f"silent, since no namespace is open to it; {remedy} opens one{alone}", "yellow")
    if not bot["can_comment"]:
        return "PR bot", f"sends flags from {names} to a webhook; it has no token to comment with"
    also = f", and reports {subjects}" if subjects else ""
    return "PR bot", f"posts notes from {names}{also}; commit status {bot['status']}{flags}"
