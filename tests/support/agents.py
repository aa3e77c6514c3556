from cooplab.agents import GamePlayer


class DelegatingPlayer(GamePlayer):
    """An agent with a no-op override, which selects the agents engine with compiled rules."""

    def advance(self):
        super().advance()
