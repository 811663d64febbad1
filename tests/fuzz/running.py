"""Runs a target's cases, and collects each distinct fault.

A target is a generator. It takes a `Run`, sets up, and yields a function of no arguments that tries one input.
"""

import logging
import os
import random
import reprlib
import signal
import sys
import time
import traceback
from contextlib import ExitStack, contextmanager
from functools import cached_property

import pytest
from anchorline.core.errors import AnchorlineError
from fuzz.world import new_world

_SHOWN = reprlib.Repr()
_SHOWN.maxstring = _SHOWN.maxother = 1_500
_SHOWN.maxlist = _SHOWN.maxdict = 30
# Each round has a new home, before earlier cases have erased or locked everything in it.
_CASES_IN_ROUND = 1_000
# Of processor time, for a case that takes milliseconds.
_LOOP_SECONDS = 20


class _Endless(BaseException):
    pass


def _interrupt(*_):
    raise _Endless("It does not end.")


class Run:
    def __init__(self, folder, pool, dice, stack):
        self.folder, self.dice, self.number, self.input = folder, dice, 0, None
        self.patch = stack.enter_context(pytest.MonkeyPatch.context())
        self._pool, self._stack = pool, stack

    @cached_property
    def world(self):
        return self._stack.enter_context(new_world(self.folder, self._pool))

    def trying(self, given):
        """Keeps the input for the report."""
        self.input = given
        return given


class Findings(logging.Handler):
    """The server and the indexer survive what they did not foresee, and log it. Here that counts as a fault too."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.faults, self.cases, self.refused, self.run = {}, 0, 0, None

    def emit(self, record):
        if record.exc_info and not isinstance(record.exc_info[1], AnchorlineError):
            self.add(record.exc_info[1])

    def add(self, error):
        frames = traceback.extract_tb(error.__traceback__)
        ours = [
            frame
            for frame in frames
            if "site-packages" not in frame.filename and os.__file__[:-5] not in frame.filename
        ]
        kind = (type(error), *((frame.filename, frame.lineno) for frame in ours[-1:]))
        where = "".join(traceback.format_list(ours[-4:]))
        about = f"case {self.run.number}: {_SHOWN.repr(self.run.input)}"
        self.faults.setdefault(kind, ascii(f"{type(error).__name__}: {str(error)[:600]}") + f"\n{where}  {about}")

    def attempt(self, case):
        self.cases += 1
        depth = sys.getrecursionlimit()
        signal.setitimer(signal.ITIMER_VIRTUAL, _LOOP_SECONDS)
        try:
            case()
        except AnchorlineError as error:
            self.refused += 1
            if not error.message or error.status == 500:
                self.add(error)
        except (Exception, _Endless) as error:
            self.add(error)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            sys.setrecursionlimit(depth)


def fuzz(target, folder, pool, seed, cases, seconds=0):
    """At least that many cases, and at least that many seconds."""
    findings, dice, deadline = Findings(), random.Random(seed), time.monotonic() + seconds

    def goes_on():
        return findings.cases < cases or time.monotonic() < deadline

    with ExitStack() as whole:
        logging.getLogger().addHandler(findings)
        whole.callback(logging.getLogger().removeHandler, findings)
        whole.callback(signal.signal, signal.SIGVTALRM, signal.signal(signal.SIGVTALRM, _interrupt))
        while goes_on():
            with ExitStack() as stack:
                (scratch := folder / str(findings.cases)).mkdir()
                findings.run = run = Run(scratch, pool, dice, stack)
                case, end = stack.enter_context(contextmanager(target)(run)), findings.cases + _CASES_IN_ROUND
                while goes_on() and findings.cases < end:
                    run.number = findings.cases
                    findings.attempt(case)
    return findings
