"""What the tests of faults share: a home that can be opened again, and the real command line under lower limits."""

import os
from collections.abc import Iterator

import msgspec
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.progress import silent
from anchorline.core.settings import Settings
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.worker.queue.scheduler import Scheduler
from note_harness import mail, refund, send

FILES = mail(send()) | {"orders.py": "from mail import send\n\n\n" + refund() + "\n\ndef ship(o):\n    send(o)\n"}


class InProcess:
    """The service in this process. Calling it runs an operation; `repo` is a checkout or a name."""

    def __init__(self, path, pool):
        self.path, self._pool = path, pool
        self.home, self.progress = self._open(), silent

    def __call__(self, operation, /, repo=None, **fields):
        if repo is not None:
            fields["repo" if isinstance(repo, str) else "checkout"] = repo
        answer = dispatch(
            RequestContext(self.home, self.progress), operation, msgspec.json.encode(fields, enc_hook=os.fspath)
        )
        return msgspec.json.decode(msgspec.json.encode(list(answer) if isinstance(answer, Iterator) else answer))

    def restart(self, meanwhile=lambda: None):
        self.home.close()
        meanwhile()
        self.home = self._open()

    def _open(self):
        variables = {"HOME": str(self.path), "PRECISE": "false", "EMBEDDING_MODEL": "none"}
        home = Home(Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()}), self._pool)
        Scheduler(home).start()
        return home


def told(result):
    """The first line of a command's failure, which must be an error in words with at most a hint after it."""
    lines = result.err[max(result.err.find("error: "), 0) :].splitlines()
    assert result.status == 1 and "Traceback" not in result.err and 1 <= len(lines) <= 2, result.err
    assert lines[0].startswith("error: "), result.err
    return lines[0].removeprefix("error: ")


def with_limits(cli, folder, **values):
    """Has every process of the command line start with these limits."""
    folder.mkdir(exist_ok=True)
    (folder / "sitecustomize.py").write_text(f"from anchorline.core import limits\nvars(limits).update({values!r})\n")
    cli.environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
