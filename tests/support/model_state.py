"""Serializes a model's state for bitwise comparison."""

import numpy as np


def get_state(model):
    """Return the round of `model` and the bytes of every state array."""
    return model.round, {name: np.asarray(values).tobytes() for name, values in model._get_state_arrays().items()}


def get_tables(model):
    """Return the bytes of all Q tables in player order, independent of the engine's memory layout."""
    tables = model.population.tables
    return np.concatenate([tables.get_player_table(index) for index in range(model.players)]).tobytes()
