"""The options that the commands share."""

from dataclasses import dataclass

from ._cases import Case


@dataclass(frozen=True)
class Options:
    patterns: list[str]
    rounds: int
    contenders: list[str]
    seed: int | None
    count: int

    def select(self, cases: list[Case]) -> list[Case]:
        """The cases whose label holds every word of any one pattern."""
        chosen = [case for case in cases if self._matches(str(case))]
        if not chosen:
            raise SystemExit(f"no case matches {' or '.join(map(repr, self.patterns))}")
        return chosen

    def _matches(self, label: str) -> bool:
        patterns = self.patterns or [""]
        return any(all(word in label for word in pattern.split()) for pattern in patterns)
