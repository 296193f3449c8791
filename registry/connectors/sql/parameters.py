"""What a :parameter's place in a statement makes of it, and the value that is bound there."""

from decimal import Decimal
from typing import NamedTuple

from reach_core.jsontext import Json, as_text, dumps, well_formed
from registry.connectors.errors import Forbidden
from registry.connectors.sql.statements import Statement

ARITHMETIC = ("+", "-", "*", "/", "%", "^", "|", "&")
OPERATOR_MARKS = ("<", ">", "=", "!")
EQUALITIES = ("=", "<>", "!=", "<=>")
# PostgreSQL's functions whose arguments may have any type, so that they tell none.
TAKE_ANYTHING = ("concat", "concat_ws", "format", "json_build_object", "jsonb_build_object")
AFTER_A_SORT_KEY = ("asc", "desc", "nulls", "limit", "offset", ",", ")")
# MySQL's decimals have at most 65 digits, and 30 of them after the point.
DECIMAL_EXPONENTS = range(-13, 35)


class Parameter(NamedTuple):
    position: int
    name: str
    # json, array, list, count, tested, compared, operand, untyped or value.
    use: str
    # The statement says what NULL means here, so the argument may be left out.
    optional: bool


def parameter_at(statement: Statement, position: int) -> Parameter:
    place, name = _Place(statement, position), statement.at(position).text[1:]
    is_last = position == len(statement.tokens) - 1
    if place.word(-1) == "by" and (is_last or place.word(1) in AFTER_A_SORT_KEY):
        message = f":{name} is a value, so it cannot name a column to sort or group by."
        raise Forbidden(f"{message} Write CASE :{name} WHEN 'total' THEN total END.")
    return Parameter(position, name, place.use(), place.is_optional())


def fitted(value: Json, use: str) -> Json:
    if value is None:
        return None
    if use == "json":
        return dumps(value).decode()
    if use == "array" and isinstance(value, list):
        return [fitted(item, "compared") for item in value]
    if use in ("compared", "list") and isinstance(value, bool):
        return str(int(value))
    # Compared with a number, MySQL turns text into one, and `code = 0` would match every word.
    if use in ("compared", "list", "tested") or isinstance(value, dict | list | str):
        return well_formed(as_text(value))
    if not isinstance(value, float):
        return value
    # As a float, it would round each decimal column that it is added to.
    exact = Decimal(repr(value))
    return (
        int(value) if use == "count" else exact if exact.adjusted() in DECIMAL_EXPONENTS else value
    )


def cast_in_postgres(value: Json, use: str) -> str:
    """Text is sent with no type, and the driver sends a small number as a smallint."""
    if use == "tested" or (use == "untyped" and (value is None or isinstance(value, str))):
        return "::text"
    return "::int" if use == "operand" and type(value) is int and abs(value) <= 2**15 else ""


class _Place:
    def __init__(self, statement: Statement, position: int) -> None:
        self.statement, self.position = statement, position

    def word(self, offset: int) -> str:
        return self.statement.at(self.position + offset).bare

    def use(self) -> str:
        word = self.word
        if word(1) == "::" and word(2) in ("json", "jsonb"):
            return "json"
        if word(1) == "::" and word(3) == "[":
            return "array"
        if (word(-1), word(1)) == ("(", ")") and word(-2) in ("in", "any", "all"):
            return "list" if word(-2) == "in" else "array"
        if word(-1) in ("limit", "offset") or (word(-1), word(-3)) == (",", "limit"):
            return "count"
        if self._is_null_test(1):
            return "tested"
        if word(-1) in ARITHMETIC or word(1) in ARITHMETIC:
            return "operand"
        if self._is_compared():
            return "compared"
        return "untyped" if self._argument_of() in TAKE_ANYTHING else "value"

    def is_optional(self) -> bool:
        word, end = self.word, 1
        if word(1) == "::":
            end = 5 if word(3) == "[" else 3
        elif (word(-2), word(1), word(3)) == ("cast", "as", ")"):
            end = 4
        has_default = word(-1) == "(" and word(-2) in ("coalesce", "ifnull") and word(end) == ","
        return has_default or self._is_null_test(end)

    def _is_null_test(self, offset: int) -> bool:
        word = self.word
        return word(offset) == "is" and word(offset + 1 + (word(offset + 1) == "not")) == "null"

    def _is_compared(self) -> bool:
        """For equality only: as text, 10 would be less than 9."""
        before, after = self._operator(-1), self._operator(1)
        if before in EQUALITIES:
            return not self._ends_mysql_json(-len(before) - 1)
        is_matched = self.word(-1) in ("like", "ilike") or self._argument_of() == "in"
        return is_matched or after in EQUALITIES

    def _operator(self, direction: int) -> str:
        marks: list[str] = []
        while (mark := self.word(direction * (len(marks) + 1))) in OPERATOR_MARKS:
            marks.append(mark)
        return "".join(marks[::direction])

    def _ends_mysql_json(self, offset: int) -> bool:
        """There, a JSON number equals no text."""
        is_arrow = (self.word(offset - 2), self.word(offset - 1)) == ("-", ">")
        is_call = self.word(offset) == ")" and self._before_bracket(offset) == "json_extract"
        return self.statement.dialect == "mysql" and (is_arrow or is_call)

    def _argument_of(self) -> str:
        is_whole = self.word(-1) in ("(", ",") and self.word(1) in (",", ")")
        return self._before_bracket(0) if is_whole else ""

    def _before_bracket(self, offset: int) -> str:
        """The word before the bracket that is open at this offset."""
        depth = 0
        for earlier in range(offset - 1, -self.position - 1, -1):
            depth += (self.word(earlier) == ")") - (self.word(earlier) == "(")
            if depth < 0:
                return self.word(earlier - 1)
        return ""
