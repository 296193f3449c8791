"""Turns English, identifiers and Chinese into the terms that are matched."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

import Stemmer

IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
IDEOGRAPH = re.compile(f"[{IDEOGRAPHS}]")
RUNS = re.compile(rf"[{IDEOGRAPHS}]+|[^\W_{IDEOGRAPHS}]{{1,64}}")
PIECES = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
STOP_WORDS = frozenset(
    """a about after also am an and any are as at be been being but by can could d did do does
    for from had has have he her his how i if in into is it its just ll m may me might my of on or
    our please re s shall she should so some such t than that the their them then there these they
    this those to us ve was we were what when where which while who whom why will with would you
    your 的 了 吗 呢 吧 我 你 您 请 帮 是 在 和 与 把 个 一 这 那 帮我 请帮 一下 一个 我的 我们 我想
    """.split()  # noqa: SIM905
)
PREFIX_LETTERS = 4


class Terms(NamedTuple):
    # Stems of words and, since Chinese has no spaces, its pairs of characters.
    whole: list[str]
    # Beginnings of words, and single characters. They help to rank, but alone are no match.
    partial: list[str]


def runs_of(text: str) -> list[str]:
    """Words as they are written, and unbroken runs of Chinese."""
    return RUNS.findall(unicodedata.normalize("NFKC", text))


def words_of(text: str) -> list[str]:
    """In lower case, with identifiers split."""
    return [word for run in runs_of(text) for word in _pieces(run)]


def is_ideographic(word: str) -> bool:
    return not word.isascii() and bool(IDEOGRAPH.match(word))


def terms_of(text: str) -> Terms:
    terms = Terms([], [])
    for run in runs_of(text):
        whole, partial = _of_ideographs(run) if is_ideographic(run) else _of_word(run)
        terms.whole.extend(whole)
        terms.partial.extend(partial)
    return terms


def _pieces(run: str) -> list[str]:
    return [piece.casefold() for piece in (PIECES.findall(run) if run.isascii() else [run])]


@lru_cache(maxsize=2048)
def _of_word(run: str) -> Terms:
    words = [word for word in _pieces(run) if word not in STOP_WORDS]
    # GitHub must also match github.
    joined = [run.casefold()] if len(words) == 2 and run[0].isupper() else []
    # A stemmer may not be shared between threads.
    stems = Stemmer.Stemmer("english", 0).stemWords(words + joined)
    long_enough = [s for s in stems[: len(words)] if len(s) >= PREFIX_LETTERS and s.isalpha()]
    return Terms(stems, [f"{stem[:PREFIX_LETTERS]}*" for stem in long_enough])


def _of_ideographs(run: str) -> Terms:
    pairs = [pair for pair in map(str.__add__, run, run[1:]) if pair not in STOP_WORDS]
    singles = [each for each in run if each not in STOP_WORDS]
    return Terms(pairs, singles) if len(run) > 1 else Terms(singles, [])
