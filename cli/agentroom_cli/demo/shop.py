"""The demo's repository, its goal, and all the code that the scripted agents write for it."""

import sys
from typing import NamedTuple

GOAL = "Let customers check out, with discount codes and a receipt."
TEST = [sys.executable, "-B", "-m", "unittest", "-q"]


class Piece(NamedTuple):
    """One task of the plan."""

    title: str
    description: str
    # The first attempt, by path. The first path tells the task from the others.
    files: dict[str, str]
    after: tuple["Piece", ...] = ()
    # What its worker replaces in the first file, and with what, if the change comes back.
    mend: tuple[str, str] = ("", "")
    mend_note: str = ""
    # A test that the mend adds to the last file.
    further_test: str = ""

    @property
    def path(self) -> str:
        return next(iter(self.files))

    @property
    def mended_files(self) -> dict[str, str]:
        *_, tests = self.files
        mended = {
            self.path: self.files[self.path].replace(*self.mend),
            tests: self.files[tests] + self.further_test,
        }
        return self.files | mended


def _test(name: str, call: str, expected: object) -> str:
    return f"\n    def test_{name}(self):\n        self.assertEqual({call}, {expected!r})\n"


def _tests(module: str, test: str) -> str:
    return (
        f"import unittest\n\nfrom shop import {module}\n\n\nclass {module.title()}(unittest.TestCase):{test}"
    )


def _cart(function: str) -> dict[str, str]:
    return {
        "shop/cart.py": (
            'PRICES = {"tea": 400, "mug": 900}\n\n\n'
            f"def {function}(items):\n"
            '    """In cents."""\n'
            "    return sum(PRICES[item] for item in items)\n"
        ),
        "tests/test_cart.py": _tests("cart", _test("adds_up", f'cart.{function}(["tea", "mug"])', 1300)),
    }


FILES = {
    "README.md": "# Shop\n\nIt sells tea and mugs.\n",
    ".gitignore": "__pycache__/\n",
    "shop/__init__.py": "",
    "tests/__init__.py": "",
    **_cart("total"),
}

RENAME = Piece(
    "Rename total to subtotal",
    "With discounts, the sum of the cart is no longer what the customer pays.",
    _cart("subtotal"),
)
RECEIPT = Piece(
    "Print a receipt",
    "A line for each item, and one for their sum.",
    {
        "shop/receipt.py": (
            "from shop import cart\n\n\n"
            "def lines(items):\n"
            "    rows = [(item, cart.PRICES[item]) for item in items]\n"
            '    rows.append(("sum", cart.total(items)))\n'
            '    return [f"{name} {cents / 100:.2f}" for name, cents in rows]\n'
        ),
        "tests/test_receipt.py": _tests(
            "receipt", _test("ends_with_the_sum", 'receipt.lines(["tea"])', ["tea 4.00", "sum 4.00"])
        ),
    },
    mend=("cart.total", "cart.subtotal"),
    mend_note="Call subtotal, as total is now named.",
)
# The reviewer looks for this line in each diff.
DEFECT = "    return cart.subtotal(items) - CODES.get(code, 0)"
OBJECTION = "FIVEOFF on one tea comes to -100 cents. A price must stop at zero."
DISCOUNTS = Piece(
    "Take discount codes",
    "FIVEOFF takes 500 cents off the subtotal. No price is ever below zero.",
    {
        "shop/discounts.py": (
            f'from shop import cart\n\nCODES = {{"FIVEOFF": 500}}\n\n\ndef price(items, code):\n{DEFECT}\n'
        ),
        "tests/test_discounts.py": _tests(
            "discounts", _test("takes_five_off", 'discounts.price(["mug"], "FIVEOFF")', 400)
        ),
    },
    after=(RENAME,),
    mend=(DEFECT, "    return max(cart.subtotal(items) - CODES.get(code, 0), 0)"),
    mend_note="Stop a discounted price at zero.",
    further_test=_test("stops_at_zero", 'discounts.price(["tea"], "FIVEOFF")', 0),
)
CHECKOUT = Piece(
    "Check out",
    "The receipt, and then what is left to pay after the discount.",
    {
        "shop/checkout.py": (
            "from shop import discounts, receipt\n\n\n"
            'def bill(items, code=""):\n'
            '    return [*receipt.lines(items), f"to pay {discounts.price(items, code) / 100:.2f}"]\n'
        ),
        "tests/test_checkout.py": _tests(
            "checkout", _test("uses_the_code", 'checkout.bill(["mug"], "FIVEOFF")[-1]', "to pay 4.00")
        ),
    },
    after=(RECEIPT, DISCOUNTS),
)
PLAN = (RENAME, RECEIPT, DISCOUNTS, CHECKOUT)
