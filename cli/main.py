"""The entry point of the `anchorline` command. It imports as little as it can before it handles Ctrl-C."""

import gc
import sys

from ..core.native import signal

_INTERRUPTED_STATUS = 130


def main() -> int:
    """Run the command in `sys.argv` and return its exit status."""
    gc.disable()  # Loading modules makes no garbage.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        # This comes before anything that could fail, because an agent takes the status 2 as a refusal.
        from .agents.hook import run_hook

        run_hook("".join(sys.argv[2:3]))
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def unraisable(event: "sys.UnraisableHookArgs") -> None:
        """Raise a Ctrl-C again that arrived inside a finalizer, where Python drops exceptions."""
        if event.exc_type is KeyboardInterrupt:
            signal.signal(signal.SIGALRM, interrupt)
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        else:
            sys.__unraisablehook__(event)

    try:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, interrupt)
            sys.unraisablehook = unraisable
        from .invocation import invoke

        gc.freeze()
        gc.enable()
        return invoke(sys.argv[1:])
    except BaseException as error:
        # A library that is interrupted as it loads raises errors of its own.
        if not (interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED_STATUS
    finally:
        gc.freeze()  # Saves the collection that Python runs as it exits.
        if interrupted or sys.unraisablehook is unraisable:
            signal.signal(signal.SIGINT, signal.SIG_IGN if interrupted else signal.SIG_DFL)
