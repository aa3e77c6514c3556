"""Describes a space to web/space.js, and to the canvas."""

from functools import partial

import numpy as np

from ...analysis.node_layout import compute_node_positions
from ...engine.kernels.entities import MEMBER_PLAYERS
from ...engine.kernels.players import POSITIONS
from ...engine.lattice import STEPS
from ...engine.runtime.derived_topologies import WellMixed
from ...engine.runtime.javascript_export import JsonObject, encode_array
from ...models.base.population_model import PopulationModel
from ...networks.space import Space
from ..views.layouts import create_layout


def serialize_neighbours(model: PopulationModel) -> JsonObject:
    space = model.space
    if space.lattice:
        positions_array = POSITIONS.name if space.has_empty_cells else None
        return {"side": space.lattice.size, "steps": STEPS[: space.lattice.degree], "positionsArray": positions_array}
    if "endpoints" in model.population.space.arrays:
        return {"endpointsArray": MEMBER_PLAYERS.name}
    if isinstance(space.topology, WellMixed) or not model.can_paint:  # only painting requires the neighbours
        return {}
    return {"edges": _encode_compactly(space.topology.graph.edges)}


def serialize_layout(space: Space) -> JsonObject:
    layout = create_layout(space, partial(compute_node_positions, space))
    return {
        name: _encode_compactly(value) if isinstance(value, np.ndarray) else value for name, value in layout.items()
    }


def is_network_seed_dependent(model: PopulationModel) -> bool:
    """Return whether the network of `model` depends on its seed."""
    if model.space.lattice or isinstance(model.space.topology, WellMixed):
        return False
    arrays, other_arrays = (model.parameters.create_space(seed).get_arrays() for seed in (model.seed, model.seed ^ 1))
    return not all(np.array_equal(values, other_arrays[name]) for name, values in arrays.items())


def _encode_compactly(values: np.ndarray) -> JsonObject:
    dtype = np.float32 if values.dtype.kind == "f" else np.min_scalar_type(values.max(initial=0))
    return encode_array(values.astype(dtype))
