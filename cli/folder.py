"""Running a command that reports on one checkout in each of those that a folder holds."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from ..core.errors import AnchorlineError, Unavailable
from .command import CommandRun
from .output import Json, echo, print_json, styled, warn


class Tour:
    """One operation, asked of several checkouts. One that fails is reported, and the others go on."""

    def __init__(self, run: CommandRun, checkouts: list[str]) -> None:
        """`checkouts` are paths from the user's folder."""
        self._run, self._checkouts = run, checkouts
        self.answers: list[Json] = []
        """Each has its checkout's `path`."""
        self.left_out: list[str] = []

    @property
    def status(self) -> int:
        return 1 if self.left_out else 0

    def ask(self, operation: str, render: Callable[[Json], object] | None = None, /, **fields: Any) -> None:
        """Ask each checkout, and give each answer to `render` as it comes. Raise if none answers."""
        failure = None
        for path in self._checkouts:
            try:
                answer = self._run.query(operation, checkout=self._run.path(path), prefix=path, **fields)
            except Unavailable:
                raise
            except AnchorlineError as error:
                failure = error
                self._report(path, error)
                continue
            self.answers.append({"path": path, **answer})
            if render:
                render(self.answers[-1])
        if failure and not self.answers:
            raise type(failure)("No checkout in this folder could answer.")

    def show(self, operation: str, render: Callable[[Json], object], /, **fields: Any) -> int:
        """Print each checkout's answer under its path, or all as one JSON value. Return the exit status."""

        def under_heading(answer: Json) -> None:
            echo(styled(("\n" if self.answers[1:] else "") + f"{answer['path']}/", "cyan"))
            render(answer)

        self.ask(operation, None if self._run.json else under_heading, **fields)
        if self._run.json:
            print_json({"checkouts": self.answers, "left_out": self.left_out})
        return self.status

    def _report(self, path: str, error: AnchorlineError) -> None:
        from ..indexer.git.checkout import checkout_at  # Slow to load.

        checkout = checkout_at(os.path.realpath(self._run.path(path)))
        try:
            is_empty = checkout is not None and checkout.head().commit is None
        except AnchorlineError:
            is_empty = False
        if is_empty:
            warn(styled(f"{path} has no commits yet.", "dim"))
            return
        problem = f"{error.message} {error.hint}".strip() if checkout else "Its .git is not a git repository."
        self.left_out.append(f"{path} is left out. {problem}")
        warn(styled(self.left_out[-1], "yellow"))
