"""Estimates what JSON costs a model, without any one model's tokenizer."""

from string import ascii_lowercase, ascii_uppercase, digits

from reach_core.jsontext import Json, dumps

# Costs are in quarters of a token, so that the costs of parts add up to the whole.
QUARTERS = 4
DEAREST_BYTE = 6
# A token ends where letters meet digits, and often at a capital. Ids and base64 are full of both.
JOINTS = {b"0a": 4, b"a0": 4, b"0A": 4, b"A0": 4, b"aA": 2}
KINDS = bytes.maketrans(
    (digits + ascii_lowercase + ascii_uppercase).encode(), b"0" * 10 + b"a" * 26 + b"A" * 26
)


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
    costs, kinds = text.translate(BYTE_COSTS), text.translate(KINDS)
    joints = sum(each * kinds.count(joint) for joint, each in JOINTS.items())
    return joints + sum(each * costs.count(each) for each in (1, 2, 4, 8))
