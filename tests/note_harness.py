"""What the tests of notes share: a small shop, and short ways to ask about a note."""

import itertools

CHECK = """\
def check(mail):
    if not mail.address:
        raise ValueError("no address")
"""


def send(name="send", retries=3):
    return (
        f"def {name}(mail):\n    check(mail)\n    mail.stamp('outgoing')\n"
        f"    return queue.put(mail, retries={retries})\n"
    )


def refund(name="refund", days=14):
    return (
        f"def {name}(order, today):\n    if today - order.paid_on > {days}:\n        raise TooLate(order.number)\n"
        "    order.account.credit(order.total)\n    return order.close('refunded')\n"
    )


def mail(*definitions):
    """The files of a commit whose mail.py holds these, after `check`."""
    return {"mail.py": "\n\n".join([CHECK, *definitions])}


STAMPS = "`send` stamps every mail before it is queued, and tries 3 times"
_LOGGED = send().replace("    check(mail)\n", "    logger.debug('entering')\n    check(mail)\n")
_SOMETIMES = _LOGGED.replace("    mail.stamp(", "    if mail.is_urgent:\n        mail.stamp(")
SEND_FOR = {
    None: send(),
    "unrelated": _LOGGED,
    "affected": _SOMETIMES,
    "contradicted": _SOMETIMES.replace("retries=3", "retries=5"),
}
"""For each concern, a `send` that gives it to the note `STAMPS`."""


class Notes:
    def __init__(self, call, repo):
        self.call, self.repo, self._numbers = call, repo, itertools.count(1)

    def __call__(self, operation, **fields):
        return self.call(operation, self.repo, **fields)

    def add(self, *on, text=None):
        # The same words would be merged into one note.
        return self("note_add", text=text or f"Worth knowing ({next(self._numbers)})", on=list(on))["id"]

    def anchor(self, note, **where):
        (anchor,) = self("note_show", id=note, **where)["anchors"]
        return anchor

    def state(self, note, **where):
        (listed,) = (one for one in self("note_list", **where)["notes"] if one["id"] == note)
        (anchor,) = listed["anchors"]
        return anchor["state"]

    def at(self, note, **where):
        anchor = self.anchor(note, **where)
        return anchor["state"], anchor["symbol"] and f"{anchor['symbol']['path']}:{anchor['symbol']['name']}"
