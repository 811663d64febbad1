"""`completion`, which connects a shell."""

from __future__ import annotations

import os
import sys

from ...core import limits
from ...core.native import signal
from ..command import CommandRun, argument, command


@command(
    "completion",
    "Print the script with which a shell completes commands, options and symbols",
    argument("shell", metavar="SHELL", choices=("bash", "zsh", "fish"), help="bash, zsh or fish"),
    argument("--line", metavar="TEXT", help="print what may come next on this command line, as the script does"),
)
def completion(run: CommandRun) -> None:
    """Add the line for your shell to its start-up file:

        eval "$(anchorline completion bash)"    # ~/.bashrc
        eval "$(anchorline completion zsh)"     # ~/.zshrc, after compinit
        anchorline completion fish | source     # ~/.config/fish/config.fish

    Symbols come from the last index of the repository. Pressing Tab indexes nothing.
    """
    from ..completion import candidates, shells

    if run.args.line is None:
        script = run.file(shells.__file__).with_name(f"anchorline.{run.args.shell}").read_text("utf-8")
        run.show({"script": script}, lambda _: sys.stdout.write(script))
        return
    # The user's prompt must not wait for a slow server.
    signal.signal(signal.SIGALRM, lambda *_: os._exit(1))
    signal.setitimer(signal.ITIMER_REAL, limits.COMPLETION_SECONDS)
    typed = shells.read_line(run.args.line)
    lines = shells.for_shell(run.args.shell, typed, candidates.candidates(typed.words, typed.current))
    signal.setitimer(signal.ITIMER_REAL, 0)
    run.show({"candidates": lines}, lambda _: sys.stdout.writelines(f"{line}\n" for line in lines))
