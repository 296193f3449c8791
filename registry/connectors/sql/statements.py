"""One parsed statement, and what can be told about it without the database."""

import logging
from collections.abc import Iterator
from functools import cached_property

from sqlglot import exp
from sqlglot.dialects.mysql import MySQL
from sqlglot.dialects.postgres import Postgres
from sqlglot.errors import ParseError
from sqlglot.parser import Parser
from sqlglot.parsers.mysql import MySQLParser
from sqlglot.parsers.postgres import PostgresParser

from registry.connectors.errors import BadArguments, Forbidden
from registry.connectors.sql.functions import KNOWN
from registry.connectors.sql.tokens import NOTHING, Dialect, Token, joined, tokenise

READING_VERBS = ("select", "with", "values", "(")
WRITES = (exp.Insert, exp.Update, exp.Delete, exp.Merge)
MOST_BRACKETS_DEEP = 30
MOST_LEVELS = 300
MOST_STEPS_BACK = 30_000

# Its warnings would quote the blanked text that it is given, which helps nobody.
logging.getLogger("sqlglot").setLevel(logging.ERROR)


class _Bounded(Parser):
    """Some syntax, such as a chain of joins with no ON, is tried in exponentially many ways."""

    steps_back = 0

    def _retreat(self, index: int) -> None:
        self.steps_back += max(self._index - index, 0)
        if self.steps_back > MOST_STEPS_BACK:
            raise BadArguments("The SQL is too ambiguous to check.", hint="Give each join an ON.")
        super()._retreat(index)


# Without their tables of functions, the parsers keep every argument as it was written.
class _PostgresParser(_Bounded, PostgresParser):
    FUNCTIONS = {}


class _MySqlParser(_Bounded, MySQLParser):
    FUNCTIONS = {}


GRAMMARS = {"postgres": (Postgres(), _PostgresParser), "mysql": (MySQL(), _MySqlParser)}


class Statement:
    def __init__(self, sql: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.tokens = tokenise(sql, dialect)
        while self.at(len(self.tokens) - 1).bare == ";":
            self.tokens.pop()
        if not self.tokens:
            raise BadArguments("The SQL is empty.")
        self.words = [token.bare for token in self.tokens]
        if ";" in self.words:
            raise Forbidden("Only one statement can run in a call.")
        self._check_brackets()
        self.verb = self.words[0]
        # The parser's nodes know where they start in its text. This leads back to the tokens.
        self._positions: dict[int, int] = {}

    def at(self, position: int) -> Token:
        return self.tokens[position] if 0 <= position < len(self.tokens) else NOTHING

    @cached_property
    def tree(self) -> exp.Expr:
        text = ""
        for position, token in enumerate(self.tokens):
            text += " " * token.spaced
            self._positions[len(text)] = position
            text += token.blanked
        grammar, parser = GRAMMARS[self.dialect]
        try:
            [tree] = parser(dialect=grammar).parse(grammar.tokenize(text), text)
        except ParseError as error:
            raise BadArguments(f"The SQL cannot be parsed near: {self._near(error)}") from None
        except BadArguments:
            raise
        except Exception:
            # On odd input, the parser also raises whatever its own code runs into.
            tree = None
        if tree is None:
            raise BadArguments("The SQL cannot be parsed.")
        _check_depth(tree)
        return tree

    def position(self, node: exp.Expr | None) -> int | None:
        """Which token a name came from."""
        return self._positions.get(node.meta.get("start", -1)) if node else None

    def name(self, node: exp.Expr | None) -> str:
        position = self.position(node)
        if position is None:
            return node.name.lower() if node else ""
        return self.tokens[position].identifier(self.dialect)

    def why_not_a_read(self) -> str:
        if self.verb not in READING_VERBS:
            return f"the statement begins with {self.tokens[0].text.upper()}"
        if write := self.tree.find(*WRITES):
            return f"the statement holds {write.key.upper()}"
        if "into" in self.words:
            return "SELECT INTO stores its result"
        return "the statement locks rows" if self.tree.find(exp.Lock) else ""

    def calls(self) -> Iterator[tuple[int, str]]:
        """Each name that a bracket follows, with its schema. Some are keywords or aliases."""
        for position, token in enumerate(self.tokens):
            if token.kind in ("word", "name") and self.at(position + 1).bare == "(":
                parts = [token]
                if self.at(position - 1).bare == ".":
                    parts.insert(0, self.at(position - 2))
                yield position, ".".join(part.identifier(self.dialect) for part in parts)

    @cached_property
    def unknown_functions(self) -> dict[int, str]:
        """Found in the tokens, so that no call hides in syntax that the parser reads otherwise."""
        listing_columns = [
            *(alias.this for alias in self.tree.find_all(exp.TableAlias) if alias.columns),
            *(schema.this.this for schema in self.tree.find_all(exp.Schema) if schema.this),
        ]
        not_calls = {self.position(n) for n in listing_columns if isinstance(n, exp.Identifier)}
        return {
            position: name
            for position, name in self.calls()
            if position not in not_calls
            # In quotes, a keyword is the name of somebody's function.
            and (name not in KNOWN[self.dialect] or self.tokens[position].kind == "name")
        }

    def _check_brackets(self) -> None:
        depth = 0
        for word in self.words:
            depth += (word == "(") - (word == ")")
            if depth > MOST_BRACKETS_DEEP:
                raise BadArguments(f"The SQL is over {MOST_BRACKETS_DEEP} brackets deep.")
            if depth < 0:
                break
        if depth:
            raise BadArguments("The SQL's brackets do not match.")

    def _near(self, error: ParseError) -> str:
        column = (error.errors[0].get("col") if error.errors else 0) or 0
        last = max((at for start, at in self._positions.items() if start < column), default=0)
        return joined(self.tokens[max(last - 3, 0) : last + 3], {}).strip()[:120]


def _check_depth(tree: exp.Expr) -> None:
    level = [tree]
    for _ in range(MOST_LEVELS):
        level = [child for node in level for child in node.iter_expressions()]
    if level:
        hint = "Use IN (...) in the place of a long chain of ORs."
        raise BadArguments(f"The SQL chains or nests over {MOST_LEVELS} operations.", hint=hint)
