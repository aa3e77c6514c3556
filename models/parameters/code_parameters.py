"""The parameters of a model that accepts user-supplied functions: a game, or rule overrides."""

from collections.abc import Collection
from typing import Any, ClassVar, Literal, Self

from .common import Parameters
from .declaration import declare_parameter
lazy from ...engine.frontend.ambiguities import reject_ambiguities
lazy from ...engine.frontend.loader import GameFile
lazy from ...engine.frontend.rule_overrides import Rules

Precision = Literal["single", "double"]


def declare_precision(default: str) -> Any:
    help = "Of numbers: 64 bits as in Python, or 32 bits and about twice as fast"
    return declare_parameter(default, "Precision", help)


class CodeParameters(Parameters):
    code_parameter: ClassVar[str]

    def get_fingerprint(self) -> str | None:
        code = self._get_code()
        return code.fingerprint if code else None

    def check_code(self) -> None:
        if code := self._get_code():
            game = code if isinstance(code, GameFile) else code.game
            is_sequential = self.get_builtin_value("schedule") == "random"
            reject_ambiguities(game, is_sequential, tuple(vars(self)))

    def find_cpu_reason(self) -> str | None:
        code = self._get_code()
        if code and (code if isinstance(code, GameFile) else code.game).has_debug_calls:
            return "print() and breakpoints"
        return "random turns" if self.get_builtin_value("schedule") == "random" else super().find_cpu_reason()

    def match_stored_code(self, stored_identities: Collection[str]) -> Self:
        code = self._get_code()
        if code and stored_identities and code.identity not in stored_identities:
            legacy_code = code.as_legacy()
            if legacy_code.identity in stored_identities:
                return self.with_values(**{self.code_parameter: legacy_code})
        return self

    def _get_code(self) -> GameFile | Rules | None:
        code: GameFile | Rules | None = vars(self)[self.code_parameter]
        return code
