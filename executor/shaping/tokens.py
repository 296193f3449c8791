"""Estimates what JSON costs a model, without any one model's tokenizer."""

from reach_core.jsontext import Json, dumps

# Costs are in quarters of a token, so that the costs of parts add up to the whole.
QUARTERS = 4
DEAREST_BYTE = 2


def _cost_of_byte(byte: int) -> int:
    if byte < 0x80:
        return 1 if chr(byte).isalpha() or chr(byte) == " " else 2
    # The first byte of a character pays for it: Cyrillic half a token, Chinese one, emoji two.
    return 0 if byte < 0xC0 else 2 if byte < 0xE0 else 4 if byte < 0xF0 else 8


BYTE_COSTS = bytes(map(_cost_of_byte, range(256)))


def count_tokens(value: Json) -> int:
    return -(-cost(value) // QUARTERS)


def cost(value: Json) -> int:
    return _cost_of_text(dumps(value))


def fits(value: Json, tokens: int) -> bool:
    """Most results are far from the limit, and their length alone decides."""
    text, room = dumps(value), tokens * QUARTERS
    return len(text) * DEAREST_BYTE <= room or (len(text) <= room and _cost_of_text(text) <= room)


def _cost_of_text(text: bytes) -> int:
    costs = text.translate(BYTE_COSTS)
    return sum(each * costs.count(each) for each in (1, 2, 4, 8))
