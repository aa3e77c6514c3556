"""Rewiring: a link end replaces the player at the opposite end, and the link's variables are reinitialised."""

from collections.abc import Callable

import numpy as np

from ...rules.markers import Owner, Rewire
from ...rules.randomness import StreamId
from ..frontend.operands import Luck, Relation, Variable
from ..ir.nodes import FaultSite, Value
from ..ir.types import BOOL
from .adjacency import PRIORITIES, PROPOSALS, get_adjacency_functions
from .draws import to_index
from .emitter import RuleEmitter
from .entities import Member, find_owner, follow_relation, locate_entity
from .initialisation import fill_decision_table
from .kernel_builder import KernelBuilder, Values
from .layout import Layout, define_array, get_entity_count
from .players import Player
from .population_values import list_population_values
from .priorities import NO_TARGET, draw_priority

type EmitterFactory = Callable[[Player], RuleEmitter]

IS_ACCEPTED = define_array("is_accepted", np.uint8, BOOL, owner=Owner.MEMBER)
NO_CANDIDATE = "rewired a link at random, but every other player is a neighbour already; test degree < player_count - 1"


def rewire_in_turn(emitter: RuleEmitter, name: str, create_emitter: EmitterFactory) -> None:
    builder, layout = emitter.builder, emitter.layout

    def rewire_link(end: Player, target: Value) -> None:
        def commit_rewiring() -> None:
            builder.call(get_adjacency_functions(layout).replace_partner, [end.index, target])
            _reinitialise_link(end, create_emitter)

        builder.run_if(target >= 0, commit_rewiring)

    if layout.game.specs[name].owner is Owner.PLAYER:
        _propose_rewiring(emitter, name, rewire_link)
    else:
        ends = follow_relation(emitter.player, Relation.MEMBERSHIPS)
        builder.repeat_with_stores(
            ends.get_degree(),
            lambda slot: _propose_rewiring(create_emitter(ends.find_neighbour(slot)), name, rewire_link),
        )


def rewire_all(builder: KernelBuilder, layout: Layout, round: Value, name: str) -> None:
    """Emit the rewirings of `round`: compute all proposals on the unmodified network, then commit the accepted ones."""
    functions, owner = get_adjacency_functions(layout), layout.game.specs[name].owner
    end_count = get_entity_count(builder, Owner.MEMBER)

    def record_proposal(end: Player, target: Value) -> None:
        end.store(PROPOSALS, target)
        end.store(PRIORITIES, draw_priority(RuleEmitter(end, round)))

    with builder.loop_over_players(0, end_count, layout.lane_count, owner=Owner.MEMBER) as index:
        builder.store(PROPOSALS, index, NO_TARGET)
        builder.store(IS_ACCEPTED, index, False)
    with builder.loop_over_players(0, get_entity_count(builder, owner), 1) as index:
        _propose_rewiring(RuleEmitter(locate_entity(builder, layout, owner, index), round), name, record_proposal)
        builder.report_fault(round, index)
    with builder.loop_over_players(0, end_count, 1) as index, builder.guard(builder.load(PROPOSALS, index) >= 0):
        builder.store(IS_ACCEPTED, index, builder.call(functions.wins_conflicts, [index])[0])
    with builder.loop_over_players(0, end_count, 1) as index, builder.guard(builder.load(IS_ACCEPTED, index)):
        builder.call(functions.replace_partner, [index, builder.load(PROPOSALS, index)])
    builder.stage += 1
    with builder.loop_over_players(0, end_count, 1) as index, builder.guard(builder.load(IS_ACCEPTED, index)):
        _reinitialise_link(Member(builder, layout, index), lambda entity: RuleEmitter(entity, round))
        builder.report_fault(round, index)


def _propose_rewiring(emitter: RuleEmitter, name: str, handle_proposal: Callable[[Player, Value], None]) -> None:
    """Call `handle_proposal` with the link end and its target or `NO_TARGET`. A player rewires its partner link."""
    builder, entity, functions = emitter.builder, emitter.player, get_adjacency_functions(emitter.layout)
    player, rewiring = find_owner(entity, Owner.PLAYER), emitter.read_from(entity, Variable(name))

    def choose_target() -> None:
        end = entity
        if entity is player:
            end = follow_relation(player, Relation.MEMBERSHIPS).find_neighbour(emitter.draw_partner_slot())
        bits = emitter.draw_bits(Luck(int(StreamId.TARGET)))

        def choose_non_neighbour() -> Values:
            count = get_entity_count(builder, Owner.PLAYER) - 1 - player.get_degree()
            builder.emit_check(
                count <= 0, FaultSite(NO_CANDIDATE, emitter.game.rules[name].first_line, name), entity.index
            )
            rank = to_index(builder, bits, count)
            return [
                builder.select(
                    count > 0, builder.call(functions.find_non_neighbour, [player.index, rank])[0], NO_TARGET
                )
            ]

        def choose_second_neighbour() -> Values:
            (count,) = builder.call(functions.count_second_neighbours, [end.index])
            return builder.call(functions.find_second_neighbour, [end.index, to_index(builder, bits, count)])

        is_random = builder.equal(rewiring, int(Rewire.RANDOM))
        handle_proposal(end, builder.branch(is_random, choose_non_neighbour, choose_second_neighbour, False)[0])

    builder.run_if(builder.emit("ne", rewiring, int(Rewire.KEEP)) & (player.get_degree() > 0), choose_target)


def _reinitialise_link(end: Player, create_emitter: EmitterFactory) -> None:
    """Reinitialise the variables and decision tables of the link of `end`."""
    builder, layout, game = end.builder, end.layout, end.layout.game
    entities: dict[Owner, list[Player]] = {
        Owner.GROUP: [find_owner(end, Owner.GROUP)],
        Owner.MEMBER: [Member(builder, layout, end.index & -2), Member(builder, layout, end.index | 1)],
    }

    def store_value(entity: Player, name: str, value: Value) -> None:
        entity.store(layout.get_current(name), value)
        entity.store(layout.get_previous(name), value)

    for name, spec in game.specs.items():
        is_measured_request = spec.effect and layout.is_sequential  # its share measures attempts
        for entity in () if is_measured_request else entities.get(spec.owner, ()):
            store_value(entity, name, builder.constant(0))
    for name, rule in game.schedule.initial_rules.items():
        if not (name in game.schedule.derived and list_population_values(layout, [rule])):
            for entity in entities.get(rule.owner, ()):
                store_value(entity, name, create_emitter(entity).evaluate_rule(rule))
    for name, decision in game.decisions.items():
        for entity in entities.get(decision.update.owner, ()):
            fill_decision_table(entity, name)
