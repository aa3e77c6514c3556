"""Serialises a population for engine/backends/javascript/population.js: its kernels, arrays and initialisation."""

import base64
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...rules.markers import Owner
from ..backends.javascript.printer import KernelPrinter
from ..ir.nodes import FaultSite
from ..kernels import faults
from ..kernels.entities import MEMBER_GROUPS, MEMBER_PLAYERS
from ..kernels.initialisation import MASK
from ..kernels.layout import get_parameter_setting
from ..kernels.optimisations import NO_OPTIMISATIONS
from ..kernels.table_statistics import LATTICE_PARTIAL_SUMS, PARTIAL_SUMS, STATE_TOTALS
from ..kernels.wavefront import STEPS
from .derived_topologies import Hypergraph, Topology
from .population import Population
from .tiling import UNTILED_ARGUMENTS

type JsonObject = dict[str, Any]

SCALAR_OPTIMISATIONS = replace(
    NO_OPTIMISATIONS, simplify=True, speculate=True, join_rounds=True, pack_flags=True, compare_bits=True
)
"""The optimisations valid in JavaScript. The others require vectors, threads or array margins."""


class _RecordingPopulation(Population):
    """A population that records kernel calls instead of executing them, so its arrays are independent of the seed."""

    def __init__(self, original: Population) -> None:
        self.calls: list[tuple[str | int, ...]] = []
        super().__init__(
            original.game, original.initial_topology, 0, original.parameters,
            is_sequential=original.layout.is_sequential, precision=original.layout.precision,
            is_interpreted=True, optimisations=SCALAR_OPTIMISATIONS,
        )  # fmt: skip
        self.initialise_run()

    def _run_kernel(self, name: str, *arguments: int) -> None:
        self.calls.append((name, *arguments))


def serialize_population(original: Population, reported_state_count: int) -> JsonObject:
    """Serialise the game, initial topology and current parameters of `original`, independently of the seed.

    Its statistics cover at most `reported_state_count` states.
    """
    population = _RecordingPopulation(original)
    game, layout, tables = population.game, population.layout, population.tables
    parameter_settings = {name: get_parameter_setting(name) for name in game.parameters}
    variable_settings = {"seed", *parameter_settings.values()}
    sizes = {name: int(value) for name, value in population.settings.items() if name not in variable_settings}
    printer = KernelPrinter(population.program.entry_points, sizes)
    steps = _serialize_steps(population)
    holder_counts = tables.holder_counts[:reported_state_count].tolist() if tables else []
    if isinstance(original.initial_topology, Hypergraph):
        population.provide_arrays([MEMBER_PLAYERS, MEMBER_GROUPS])  # for fault messages
    arrays = population.arrays | {array.name: array.data for array in printer.arrays if array.data is not None}
    arrays |= {
        MASK.name: np.zeros(population.player_count, MASK.dtype),
        STEPS.name: np.zeros(max((np.size(rows) for rows in (steps or {}).values()), default=0), STEPS.dtype),
        STATE_TOTALS.name: np.zeros(2 * len(holder_counts)),
        PARTIAL_SUMS.name: np.zeros(LATTICE_PARTIAL_SUMS * len(holder_counts)),
    }
    return {
        "source": printer.source,
        "arrays": {name: encode_array(values) for name, values in arrays.items()},
        "variables": {name: layout.get_current(name).name for name in game.value_types},
        "parameters": population.parameters,
        "parameterSettings": parameter_settings,
        "playerCount": population.player_count,
        "actionCount": len(game.actions),
        "startCalls": population.calls,
        "steps": steps,
        "recomputedRules": [game.rules[name].name for name in game.schedule.recomputed],
        "tables": tables and {
            "columnCount": layout.column_count, "maxStateCount": tables.max_state_count,
            "isRagged": layout.is_ragged, "holderCounts": holder_counts,
        },
        "faults": {
            "fields": {"round": faults.ROUND, "site": faults.SITE, "player": faults.PLAYER},
            "sites": [
                {"lowestCode": code} | _serialize_site(population, site)
                for code, site in population.program.fault_sites.list_sites()
            ],
        },
    }  # fmt: skip


def encode_array(values: NDArray[Any]) -> JsonObject:
    """Encode `values` for `decodeArray` in population.js. An all-zero array has empty content."""
    content = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).tobytes()
    text = base64.b64encode(content).decode() if content.strip(b"\0") else ""
    return {"dtype": values.dtype.name, "length": values.size, "base64": text}


def _serialize_steps(population: Population) -> JsonObject | None:
    """Return the step lists of `population`, or None under the random schedule."""
    if not (kernels := population.program.round_kernels):
        return None
    rounds = range(2)
    ((only_round, _, _),) = kernels.get_parts(rounds[:1])
    (opening, _, _), (cycle, _, repeat_count), (ending, _, _) = kernels.get_parts(rounds)
    step_lists = {"onlyRound": only_round, "opening": opening, "cycle": cycle, "ending": ending}
    return {name: steps.tolist() for name, steps in step_lists.items()} | {
        "roundsOutsideCycle": len(rounds) - repeat_count,
        "tileArguments": UNTILED_ARGUMENTS,
    }


def _serialize_site(population: Population, site: FaultSite) -> JsonObject:
    """Return the owner noun of `site`, and its message split where the owner and the round are inserted."""
    rule = population.game.all_rules[site.rule_name]
    before, _, after = str(rule.create_error(f"{site.message}, \0", site.line)).rpartition("\0")
    return {"owner": _get_owner_noun(rule.owner, population.initial_topology), "messageParts": [before, after]}


def _get_owner_noun(owner: Owner, topology: Topology) -> str:
    link_nouns = {Owner.GROUP: "link", Owner.MEMBER: "end"}
    return owner.value if isinstance(topology, Hypergraph) else link_nouns.get(owner, owner.value)
