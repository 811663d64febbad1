"""The checks of `doctor` that try indexing, in a scratch folder that is deleted afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..core.errors import AnchorlineError, DiskFull, Unavailable
from ..core.settings import Settings
from ..indexer.git.checkout import Checkout, read_text, working_status
from ..indexer.git.command import config_environment, run_git
from ..indexer.git.mirror import Mirror
from ..indexer.git.object_files import is_partial_clone
from ..indexer.git.promisors import missing_objects
from ..indexer.pool import PROCESS_LOST, Pool
from ..service.code.calls import CallsRequest, callers
from ..service.context import RequestContext
from ..service.home import Home

_COMMITTED = "def greet():\n    pass\n\n\ndef main():\n    greet()\n"
_EDITED = _COMMITTED + "\n\ndef again():\n    greet()\n"
# Making the repository is not what is tried, so the user's hooks and signing stay out of it.
_QUIET_COMMIT = {
    "user.name": "Doctor",
    "user.email": "doctor@example.invalid",
    "commit.gpgSign": "false",
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "false",
    "core.safecrlf": "false",
    "maintenance.auto": "false",
}
_GIT_HINT = "Look for the cause in `git config --list --show-origin`, and in variables that start with GIT_."
_INSTALL_HINT = "Check the limits on memory and processes (`ulimit -a`), or install Anchorline again."
_COMMITS_TRIED = 20


def try_indexing(scratch: Path) -> None:
    """Index a small repository under the user's git settings, and ask about it. An error names the failed step."""
    with _step("make a repository", _GIT_HINT):
        folder = _repository(scratch / "trial")
    variables = {"HOME": str(scratch / "home"), "PRECISE": "false", "EMBEDDING_MODEL": "none"}
    settings = Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()})
    with Pool(1) as pool, closing(Home(settings, pool)) as home:
        context, request = RequestContext(home), CallsRequest(checkout=str(folder), symbol="greet")
        with _step("copy a repository to its mirror", _GIT_HINT):
            resolved = context.resolve(request)
        with _step("read uncommitted edits", _GIT_HINT):
            resolved.working()
        with _step("parse, link and store the code", _INSTALL_HINT):
            context.indexed(resolved)
        with _step("answer a question", _INSTALL_HINT):
            if (found := sorted(caller.name for caller in callers(context, request).callers)) != ["again", "main"]:
                raise Unavailable(f"A function has the callers again and main, but the answer is {found}.")


def try_checkout(checkout: Checkout, scratch: Path) -> str:
    """Check that the files of a checkout's head can be had, and describe the checkout."""
    root = checkout.root
    with _step("read this checkout", f"Check that `git -C {root} status` works, and run `git fsck` there."):
        if (head := checkout.head().commit) is None:
            return f"{root} has no commits yet."
        is_partial = is_partial_clone(checkout.common_folder)
        missing = missing_objects(root, [head], f"--max-count={_COMMITS_TRIED if is_partial else 1}")
        if missing and not is_partial:
            raise Unavailable(f"It lacks the object {missing[0]}.")
        if not (checkout.bare or is_partial):
            working_status(checkout)
    if missing:
        (mirror := Mirror(scratch / "mirror.git")).create(head)
        mirror.promisors.probe(root, checkout.common_folder, missing[0])
    detail = f"{root} is a partial clone, and its remote sends what it lacks." if missing else f"{root} can be read."
    is_shallow = read_text(checkout.common_folder / "shallow")
    return f"{detail} It is shallow, so its history is cut short." if is_shallow else detail


def _repository(folder: Path) -> Path:
    folder.mkdir()
    (file := folder / "trial.py").write_text(_COMMITTED)
    for arguments in (["init", "--quiet"], ["add", "--force", file.name], ["commit", "--quiet", "--message=Trial"]):
        run_git(folder, arguments, environment=config_environment(_QUIET_COMMIT.items()))
    file.write_text(_EDITED)
    return folder


@contextmanager
def _step(action: str, hint: str) -> Iterator[None]:
    try:
        yield
    except DiskFull:
        raise
    except (AnchorlineError, OSError, ImportError, RuntimeError, *PROCESS_LOST) as error:
        raise Unavailable(f"Cannot {action}: {str(error).rstrip('.')}.", hint) from None
