"""What counts as a word, and where a hit is marked."""

import sys
import unicodedata

import pytest

from agentroom_hub.room.search import words


def finds(query, text):
    found = words.of_text(text)
    return all(any(word.startswith(wanted) for word in found) for wanted in words.of_query(query))


@pytest.mark.parametrize(
    ("query", "text", "marked"),
    [
        ("backoff", "retry logic—backoff", ["backoff"]),
        ("ledger", "the “ledger”…", ["ledger"]),
        ("“ledger”", "a ledger", ["ledger"]),
        ("order item", "src/order_items.py", ["order", "item"]),
        ("cafe", "CAFÉ", ["CAFÉ"]),
        ("CAFÉ", "cafe\u0301s", ["cafe\u0301"]),
        ("strasse", "Straße 1", ["Straße"]),
        ("stras", "Straße", ["Straß"]),
        ("istanbul", "İSTANBUL", ["İSTANBUL"]),
        ("lodz", "Łódź", ["Łódź"]),
        ("οδος", "ΟΔΌΣ", ["ΟΔΌΣ"]),
        ("ещё", "ЕЩЕ", ["ЕЩЕ"]),
        ("file", "the \ufb01le", ["\ufb01le"]),
        ("api", "\uff21\uff30\uff29", ["\uff21\uff30\uff29"]),
        ("checkout", "check\u00adout", ["check\u00adout"]),
        ("価格", "商品の価格は税込です", ["価格"]),
        ("税", "商品の価格は税込です", ["税"]),
        ("价格以分为单位", "所有价格以分为单位。", ["价格以分为单位"]),
        ("api", "新しいAPIを使う", ["API"]),
        ("ราคา", "แสดงราคาสินค้า", ["ราคา"]),
        ("가격", "상품가격은", ["가격"]),
        (unicodedata.normalize("NFD", "가격"), "상품가격은", ["가격"]),
        ("कीमत", "नई कीमतें", ["कीमत"]),
        ("كتب", "كَتَبَ", ["كَتَبَ"]),
        ("🚀", "shipped🚀today", ["🚀"]),
        ("x" * 100, "x" * 100, ["x" * 100]),
    ],
)
def test_a_word_is_found_and_marked_as_it_was_written(query, text, marked):
    assert finds(query, text)
    assert [text[start:end] for start, end in words.places(text, query)] == marked


@pytest.mark.parametrize(
    ("query", "text"), [("off", "backoff"), ("価税", "価格は税込"), ("かき", "がき"), ("काम", "कम")]
)
def test_another_word_is_not_found(query, text):
    assert not finds(query, text)


def test_every_mark_of_punctuation_divides_words():
    marks = [each for each in map(chr, range(sys.maxunicode)) if unicodedata.category(each)[0] in "PZ"]
    assert [mark for mark in marks if not {"logic", "backoff"} <= words.of_text(f"logic{mark}backoff")] == []
