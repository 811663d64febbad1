import random

import pytest
from anchorline.anchors.context.claims import read_claims
from anchorline.core import limits

# Each reading is the subject, the quantity, the relation and the parties. "_" is the anchored code, and "?" a hedge.
READINGS = {
    "wipe only calls reset": [
        "`wipe` is only called by `reset`",
        "wipe is called only from reset.",
        "wipe() is only ever invoked by reset(), which holds the lock.",
        "Only `reset` calls `wipe`.",
        "`wipe` is a private helper that only `reset` calls.",
        "`wipe` is a helper only called by `reset` (for now).",
        "`wipe` is only reachable from `reset`.",
        "All calls to `wipe` come from `reset`.",
        "`wipe` has no other callers than `reset`.",
        "The function `wipe` is called from the `reset` method and nowhere else.",
        "`reset` is the only caller of `wipe`, so it is safe to inline.",
        "reset is wipe's sole caller",
        "The only caller of `wipe` is `reset`.",
        "`wipe`'s only caller is `reset`",
        "`wipe` has a single caller: `reset`.",
        "`wipe` has exactly one caller (`reset`).",
        "Nothing but `reset` calls `wipe`.",
        "Nothing calls `wipe` except `reset`.",
        "`wipe` has no callers other than `reset`.",
        "`wipe` is never called outside `reset`.",
        "`reset` is the only function that calls `wipe`.",
        "`reset` is the only place where `wipe` is called.",
        "Note: **`self.wipe()`** is currently only called\nfrom `reset` and takes no lock.",
        "It skips the check because `wipe` is only called by `reset`.",
    ],
    "_ only calls reset": [
        "Only called from reset",
        "Clears the table. It is only called by `reset`.",
        "Private helper, called only by reset().",
        "Only reset calls this.",
        "Its only caller is `reset`.",
        "Called from `reset` only.",
        "Called once, from `reset`.",
        "Called by `reset`; nothing else calls it.",
        "`reset` calls it, and nothing else does.",
    ],
    "wipe only calls reset Store.close": ["`wipe` is only called by `reset` and `Store.close`"],
    "valid? only calls save!": ["`valid?` is only called by `save!`"],
    "b only calls a": ["only a calls b", "b is only called by a"],
    "_ only calls a b c": ["Only called from a(), b() or from c()."],
    "_ only calls reset tests": [
        "Only called by reset and the tests.",
        "Apart from tests, it is only called by `reset`.",
        "Only called by `reset` in production.",
        "Only called by `reset` (except in tests).",
    ],
    "_ only uses tests": [
        "Only used in tests.",
        "Unused outside of tests.",
        "Used only by the test suite",
        "Only used for testing.",
    ],
    "_ only calls src/admin/": ["Only called from src/admin/."],
    "_ only calls Store:class": ["Only called from within the Store class."],
    "_ only uses _:file": ["Only used in this file.", "Not used outside this module."],
    "wipe only calls _": ["This is the only caller of `wipe`.", "The only place that calls wipe()."],
    "_ only calls reset ?": ["Must only be called from `reset`.", "Only called by `reset` and the retry loop."],
    "wipe only calls": [
        "`wipe` has no callers.",
        "wipe is never called",
        "Nothing calls `wipe` any more.",
        "wipe is uncalled",
        "`wipe` is unreachable",
        "`wipe` doesn't have any callers",
        "There are no callers of `wipe` left.",
    ],
    "_ only uses": ["Unused.", "This function is dead code.", "No longer used anywhere; delete it."],
    "wipe never calls login": [
        "`wipe` is never called from `login`.",
        "`login` never calls `wipe`.",
        "login doesn't call wipe, so sessions survive.",
        "`wipe` isn't called by `login`",
    ],
    "wipe never calls _": ["Never calls `wipe`.", "It does not call wipe() directly."],
    "wipe never calls login ?": ["`login` must not call `wipe`."],
    "wipe never calls api/": ["Nothing in api/ calls `wipe`."],
    "Store only implements Disk": [
        "`Disk` is the only implementation of `Store`.",
        "`Disk` is the only class implementing `Store`.",
        "Disk is the only Store implementation.",
        "Store is only implemented by Disk",
        "Only `Disk` implements the `Store` interface.",
    ],
    "_ only implements _": ["The only implementation.", "This is the sole implementation so far."],
    "_ only extends Disk": ["Its only subclass is `Disk`.", "Disk is the only subclass."],
    "Store only extends": ["`Store` has no subclasses.", "Nothing inherits from Store."],
    "_ only implements": ["Never overridden."],
    "Store one implements": ["`Store` has only one implementation.", "There is only one implementation of Store."],
    "_ one calls": ["Has a single caller.", "Only called from one place."],
}
LOOSE = {
    "_ only calls": ["Only called with the lock held.", "Only call this from `reset`.", "It runs only from cron."],
    "wipe only calls": [
        "`wipe` is only called by `reset` when the disk is full.",
        "Needs no lock as `wipe` is only called by `reset`.",
        "On Windows, wipe is only called by reset.",
        "We only call `wipe` from `reset`.",
        "Remember that only the reset job calls wipe.",
        "`wipe` is called by `reset` and no other function.",
        "Every call to `wipe` goes through `reset`.",
        "`wipe` has two callers.",
    ],
    "wipe never calls": [
        "`wipe` is never called from the request path.",
        "`wipe` is unreachable from `login`.",
        "Neither `login` nor `greet` calls `wipe`.",
        "`login` never ends up calling `wipe`.",
    ],
    "Store only implements": [
        "`Disk` is the only type that satisfies `Store`.",
        "`Store` has no other implementations.",
    ],
}
NO_CLAIMS = [
    "Only used for logging.",
    "It never flushes, so streaming callers have to.",
    "Every call builds a new request.",
    "Throws an error that says not implemented.",
    "Never call this without the lock.",
    "It must only be called once.",
    "`wipe` is unused on Windows.",
    "`reset` only calls `wipe`.",
    "`wipe` is not only called by `reset`.",
    "`wipe` is no longer only called by `reset`.",
    "`reset` is not the only caller of `wipe`.",
    "`wipe` was only called by `reset`.",
    "`wipe` used to have no callers.",
    "Is `wipe` only called by `reset`?",
    "Do not assume that only `reset` calls `wipe`.",
    "Removes unused imports.",
    "Unused connections are closed after a minute.",
    "Returns the functions that have no callers.",
    "The second argument is unused.",
    "Only the caller knows the size.",
    "The only implementation detail that matters is the order.",
    "Example:\n```\n# only called by reset\n```",
]


def spelled(claim):
    parties = [
        "tests" if extent == "tests" else (name or "_") + (f":{extent}" if extent else "")
        for name, extent in claim.parties
    ]
    return " ".join([claim.subject or "_", claim.quantity, claim.relation, *parties, *"?" * claim.hedged])


@pytest.mark.parametrize(("text", "reading"), [(text, key) for key, texts in READINGS.items() for text in texts])
def test_the_usual_wordings_are_read(text, reading):
    assert [spelled(claim) for claim in read_claims(text)] == [reading]


@pytest.mark.parametrize(("text", "reading"), [(text, key) for key, texts in LOOSE.items() for text in texts])
def test_other_wordings_are_loose_claims(text, reading):
    (claim,) = read_claims(text)
    assert claim.is_loose and spelled(claim).startswith(reading)


@pytest.mark.parametrize("text", NO_CLAIMS)
def test_advice_denials_and_other_uses_of_the_words_are_no_claims(text):
    assert read_claims(text) == ()


def test_each_of_several_subjects_has_its_claim():
    claims = read_claims("`wipe`, purge() and `drop` are only called by `reset`.")
    assert sorted(map(spelled, claims)) == [f"{name} only calls reset" for name in ("drop", "purge", "wipe")]


def test_claims_past_the_limit_are_left_out():
    assert len(read_claims("".join(f"`f{n}` is unused. " for n in range(1000)))) == limits.NOTE_CLAIMS


def test_a_claim_quotes_the_note_however_its_words_are_mixed():
    chance = random.Random(15)
    sentences = [text.split() for texts in READINGS.values() for text in texts]
    for _ in range(3000):
        first, second = chance.sample(sentences, 2)
        text = " ".join(first[: chance.randint(0, len(first))] + second[chance.randint(0, len(second)) :])
        assert all(claim.said.rstrip(")") in text.replace("**", "") for claim in read_claims(text))
