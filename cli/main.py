"""The `anchorline` command. It imports next to nothing before it can answer Ctrl-C."""

import _signal  # pyright: ignore[reportMissingImports]  # `signal` loads `enum`, which takes milliseconds.
import sys

_INTERRUPTED_STATUS = 130


def main() -> int:
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        # Before anything that could fail: an agent takes the status 2 as a refusal.
        from .agents.hook import run_hook

        run_hook("".join(sys.argv[2:3]))
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def unraisable(event: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised inside a finalizer, so this one is sent again."""
        if event.exc_type is KeyboardInterrupt:
            _signal.signal(_signal.SIGALRM, interrupt)
            _signal.setitimer(_signal.ITIMER_REAL, 0.001)
        else:
            sys.__unraisablehook__(event)

    try:
        if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
            _signal.signal(_signal.SIGINT, interrupt)
            sys.unraisablehook = unraisable
        from .invocation import invoke

        return invoke(sys.argv[1:])
    except BaseException as error:
        # A library that is interrupted as it loads raises errors of its own.
        if not (interrupted or isinstance(error, KeyboardInterrupt)):
            raise
        _signal.signal(_signal.SIGINT, _signal.SIG_IGN)
        print("Interrupted.", file=sys.stderr)
        return _INTERRUPTED_STATUS
    finally:
        if interrupted or sys.unraisablehook is unraisable:
            _signal.signal(_signal.SIGINT, _signal.SIG_IGN if interrupted else _signal.SIG_DFL)
