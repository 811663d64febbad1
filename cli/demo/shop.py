"""The demo's code, its notes, and the commits that then happen to them."""

from __future__ import annotations

_PAYMENTS = '''\
"""Takes payments through the card gateway."""

import time

from .money import to_cents
from .settings import MAX_ATTEMPTS


class GatewayTimeout(Exception):
    pass


def charge(gateway, order):
    """Charges the order's card, and gives the receipt."""
    amount = to_cents(order.total())
    for attempt in range(MAX_ATTEMPTS):
        try:
            return gateway.charge(order.card, amount, key=order.id)
        except GatewayTimeout:
            time.sleep(2**attempt)
    raise GatewayTimeout(order.id)


def refund(gateway, order):
    return gateway.refund(order.id, to_cents(order.total()))
'''
_SETTINGS = '"""What operators may tune."""\n\nMAX_ATTEMPTS = 3\n'
_MONEY = '''\
"""Amounts of money."""

from decimal import ROUND_HALF_EVEN


def to_cents(amount):
    return int((amount * 100).to_integral_value(ROUND_HALF_EVEN))
'''
_SHIPPING = """

def shipping_cost(order):
    weight = sum(item.grams * item.quantity for item in order.items)
    if order.total() >= 50:
        return 0
    return 4 + weight // 1000
"""
_COUPONS = """

def apply_legacy_coupon(order, code):
    percent = int(code.removeprefix("SAVE"))
    order.discount = order.total() * percent / 100
"""
_ORDERS = '''\
"""What a customer buys."""


class Order:
    def __init__(self, id, card, items):
        self.id, self.card, self.items = id, card, items
        self.discount = 0

    def total(self):
        return sum(item.price * item.quantity for item in self.items) - self.discount
'''
_STOCK = '''\
"""What is in the warehouse."""


def reserve(store, order):
    with store.lock("stock"):
        for item in order.items:
            store.decrease(item.sku, item.quantity)
'''
_CHECKOUT = '''\
"""From a basket to a paid order."""

from .orders import shipping_cost
from .payments import charge
from .stock import reserve


def checkout(store, gateway, order):
    reserve(store, order)
    receipt = charge(gateway, order)
    return receipt, shipping_cost(order)
'''
_RECEIPTS_HEADING = '"""What the customer is sent."""\n\nSENDER = "receipts@example.invalid"\n'
_RECEIPTS = """\
def send_receipt(mailer, order):
    lines = [f"{item.quantity} x {item.name}" for item in order.items]
    lines.append(f"Total: {order.total()}")
    mailer.send(order.email, "Your receipt", "\\n".join(lines))
"""

FIRST_FILES = {
    "shop/__init__.py": "",
    "shop/checkout.py": _CHECKOUT,
    "shop/money.py": _MONEY,
    "shop/orders.py": _ORDERS + _SHIPPING + _COUPONS,
    "shop/payments.py": _PAYMENTS,
    "shop/receipts.py": f"{_RECEIPTS_HEADING}\n\n{_RECEIPTS}",
    "shop/settings.py": _SETTINGS,
    "shop/stock.py": _STOCK,
}

NOTES = {
    "to_cents": "`to_cents` rounds half to even, as the gateway does. Any other rounding is a cent off.",
    "shipping_cost": "Free shipping goes by the total after discounts, which is what the terms promise.",
    "apply_legacy_coupon": "Printed coupons are still around, so keep `apply_legacy_coupon` working.",
    "send_receipt": "A receipt must list every item: it doubles as the warranty.",
    "reserve": "`reserve` takes a single lock, so an order gets all of its items or none.",
    "refund": "`refund` always pays back the whole order.",
    "charge": "`charge` gives up after 3 attempts, so checkout always answers before the proxy times out.",
}
"""The text of each note, by the symbol that it is on."""

_STOCK_BY_WAREHOUSE = '''\
"""What is in the warehouse."""


def reserve(store, order, warehouse="main"):
    for item in order.items:
        with store.lock(warehouse, item.sku):
            store.decrease(item.sku, item.quantity)
'''
_INSTRUCTIONS = """\
# Working on the shop

- Take the price of delivery from `shipping_cost`, and never work it out again.
- Discounts go through `apply_legacy_coupon`.
- `MAX_ATTEMPTS` is 3, so a payment never outlasts the proxy's timeout.
"""
COMMITS: dict[str, dict[str, str]] = {
    "Write instructions for agents": {"AGENTS.md": _INSTRUCTIONS},
    "Reformat the rounding": {
        "shop/money.py": _MONEY.replace("int((", "int(\n        (").replace("EVEN))", "EVEN)  # as banks do\n    )")
    },
    "Move shipping to its own module": {
        "shop/orders.py": _ORDERS + _COUPONS,
        "shop/delivery.py": '"""Getting an order to the door."""\n'
        + _SHIPPING.replace("shipping_cost", "delivery_fee"),
        "shop/checkout.py": _CHECKOUT.replace("shipping_cost", "delivery_fee").replace(".orders", ".delivery"),
    },
    "Drop the old coupons": {"shop/orders.py": _ORDERS},
    "Give each channel its own receipts": {
        "shop/receipts.py": _RECEIPTS_HEADING,
        "shop/web.py": _RECEIPTS.replace("send_", "send_web_"),
        "shop/app.py": _RECEIPTS.replace("send_", "send_app_"),
    },
    "Lock the stock by warehouse and item": {"shop/stock.py": _STOCK_BY_WAREHOUSE},
    "Annotate refunds": {
        "shop/payments.py": _PAYMENTS.replace("refund(gateway, order)", "refund(gateway, order) -> str")
    },
    "Retry payments for longer": {"shop/settings.py": _SETTINGS.replace("3", "8")},
}
"""The files that each commit writes, by its subject."""

BRANCH = "gift-cards"
BRANCH_FILES = {
    "shop/gifts.py": "def redeem(card, order):\n    order.discount += min(card.balance, order.total())\n",
}
BRANCH_NOTE = ("redeem", "A gift card counts as a discount, so it can cost an order its free shipping.")

CONFLICTING = ("The gateway's timeout is 30 seconds.", "The gateway's timeout is 10 seconds.")
UNANCHORED = "Checkout depends on Redis for its locks."
TASK = "Check that a retried payment cannot be charged twice."
