from dataclasses import dataclass, field


@dataclass(frozen=True)
class Proof:
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    query: dict[str, str] = field(default_factory=dict, repr=False)


class Strategy:
    """Proves nothing. One instance serves every call of a connection, on many threads."""

    def proof(self, deadline: float) -> Proof:
        return Proof()

    def refused(self, proof: Proof) -> bool:
        """The backend did not accept this proof. True if a fresh one is worth one more try."""
        return False

    def secrets(self) -> tuple[str, ...]:
        """Everything that must not come back from a backend, tokens that were fetched included."""
        return ()
