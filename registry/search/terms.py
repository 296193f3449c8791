"""Turns English, identifiers and Chinese into the terms that are matched."""

import re
import threading
import unicodedata

import Stemmer

IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
RUNS = re.compile(rf"([{IDEOGRAPHS}]+)|([^\W_{IDEOGRAPHS}]+)")
PIECES = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
STOP_WORDS = frozenset(
    """a about after also am an and any are as at be been being but by can could d did do does
    for from had has have he her his how i if in into is it its just ll m may me might my of on or
    our please re s shall she should so some such t than that the their them then there these they
    this those to us ve was we were what when where which while who whom why will with would you
    your""".split()  # noqa: SIM905
)

_local = threading.local()


def words_of(text: str) -> list[str]:
    """In lower case, with identifiers split. A run of Chinese stays in one piece."""
    words = []
    for ideographs, word in RUNS.findall(unicodedata.normalize("NFKC", text)):
        if word and word.isascii() and not (word.isalpha() and word[1:].islower()):
            words += PIECES.findall(word)
        else:
            words.append(ideographs or word)
    return [word.casefold() for word in words]


def is_ideographic(word: str) -> bool:
    return word[0] >= "\u3040" and bool(re.match(f"[{IDEOGRAPHS}]", word))


def terms_of(text: str) -> list[str]:
    """Stems of words. Chinese has no spaces, so its terms are characters and their pairs."""
    terms: list[str] = []
    stem = _stemmer().stemWord
    for word in words_of(text):
        if is_ideographic(word):
            terms += [*word, *map(str.__add__, word, word[1:])]
        elif word not in STOP_WORDS:
            terms.append(stem(word))
    return terms


def _stemmer() -> Stemmer.Stemmer:
    """One may not be shared between threads."""
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)
    return _local.stemmer
