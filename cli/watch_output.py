"""How a watched repository is shown."""

from __future__ import annotations

from .bot_output import bot_row
from .output import count, styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

_JOBS_SHOWN = 5


def watch_state(watch: dict[str, Any] | None) -> str:
    if watch is None:
        return "no"
    if watch["problem"]:
        return styled(f"yes, but the remote is unreachable: {watch['problem']}", "red")
    if failed := sum(job["state"] == "failed" for job in watch["jobs"]):
        return styled(f"yes, with {count(failed, 'failed job')}", "red")
    return "yes"


def watch_rows(watch: dict[str, Any], server: str = "") -> list[tuple[str, object]]:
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


def job_name(job: dict[str, Any]) -> str:
    return f"{job['kind'].replace('_', ' ')} {job['subject']}".strip()
