"""The kernel for dual-process reinforcement learners, on a ring or on any graph.

Most players soon reach a frozen strategy, which can never change. A game between two frozen players affects no
strategy, so the kernel skips it. Draws depend on a game's index and not on the order of play, so results are unchanged.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, float64, int32, uint8, uint32, uint64, uintp
from numpy.typing import NDArray

from ....engine.backends.cpu.target import VECTOR_BITS, round_up
from ....engine.runtime.topology import Graph
from ....rules import dual_process as rules
from ....rules.dual_process import INTUITIVE, ONE_SHOT, REPEATED, THRESHOLD
from ....rules.randomness import Bits, StreamId, companion, draw, stream, uniform
from .numba_jit import compile_inline, compile_kernel
from .numba_simd import LANE_COUNT, MAX_LANE_COUNT, Index, select_value, vectorise_32, vectorise_64
from .tallies import TALLY_COUNT, pack_tally, unpack_tally

BLOCK_SIZE = 1024
"""The number of games that a vector loop plays before a scalar loop adds their results to the tallies."""
PARTITION_INTERVAL = 8
"""The number of rounds between two searches for newly frozen players."""
MIN_DENSE_SHARE = 0.5 if VECTOR_BITS == 512 else 0.75
"""The share of active games on a ring above which contiguous loads of all games are faster than gathers."""


class Settings(NamedTuple):
    benefit: float
    cost: float
    repeat_probability: float
    probability_step: float
    threshold_step: float
    mutation: float
    strict: bool


class Arrays(NamedTuple):
    """The kernel's state buffers. A player is active until frozen, and a game while either of its players is."""

    player_count: int
    game_count: int
    ring_radius: int
    games: NDArray[uint32]  # (3, games): a game's index and its two players; active games first
    players: NDArray[uint32]  # active players first
    is_active: NDArray[uint8]  # by player
    strategies: NDArray[float64]  # (4, players)
    single_strategies: NDArray[float32]  # (4, players + ring_radius): in float32, with the first players repeated
    tallies: NDArray[uint64]  # (TALLY_COUNT, players)
    learners: NDArray[uint32]  # the players that can have a non-zero gain in this round
    has_changed: NDArray[int32]  # for each entry of `learners`
    tally_offsets: NDArray[uint32]  # (2, BLOCK_SIZE): for each side of a game, an index into the flattened tallies
    tally_increments: NDArray[uint64]  # (2, BLOCK_SIZE)


class RoundInputs(NamedTuple):
    game_type_key: uint64
    deliberation_key: uint64
    repeat_probability: float32


def allocate_arrays(graph: Graph) -> Arrays:
    player_count, game_count = graph.player_count, graph.edge_count
    padded_count = round_up(player_count + 1, MAX_LANE_COUNT)
    games = np.zeros((3, game_count + MAX_LANE_COUNT), uint32)  # the last vector may read past the end
    games[0, :game_count] = np.arange(game_count)
    games[1:, :game_count] = graph.edges.T
    return Arrays(
        player_count=player_count,
        game_count=game_count,
        ring_radius=graph.ring_radius,
        games=games,
        players=np.arange(player_count, dtype=uint32),
        is_active=np.zeros(player_count, uint8),
        strategies=np.zeros((4, padded_count)),
        single_strategies=np.zeros((4, padded_count + graph.ring_radius), float32),
        tallies=np.zeros((TALLY_COUNT, padded_count), uint64),
        learners=np.zeros(padded_count, uint32),
        has_changed=np.zeros(padded_count, int32),
        tally_offsets=np.empty((2, BLOCK_SIZE), uint32),
        tally_increments=np.empty((2, BLOCK_SIZE), uint64),
    )


_pack_tally = compile_inline(pack_tally)


@compile_inline
def choose_action(
    player: Index, rng_counter: Index, is_repeated: bool, strategies: NDArray[float32], key: uint64
) -> tuple[bool, bool]:
    """Return whether `player` deliberates, and whether it cooperates."""
    bits = draw(key, rng_counter)
    deliberates = rules.deliberates(uniform(bits), strategies[THRESHOLD, player])
    p_intuitive, p_one_shot, p_repeated = strategies[0, player], strategies[1, player], strategies[2, player]
    luck = uniform(companion(bits))
    return deliberates, rules.cooperates(luck, p_intuitive, p_one_shot, p_repeated, deliberates, is_repeated)


@compile_inline
def store_result(
    lane: Index,
    side: int,
    player: Index,
    is_repeated: bool,
    deliberates: bool,
    cooperates: bool,
    partner_cooperates: bool,
    arrays: Arrays,
) -> None:
    action = select_value(cooperates, uint32(0), uint32(1))
    row = np.add(uint32(2 * rules.context(deliberates, is_repeated)), action)
    arrays.tally_offsets[side, lane] = np.add(np.multiply(row, uint32(arrays.tallies.shape[1])), uint32(player))
    arrays.tally_increments[side, lane] = _pack_tally(1, *rules.exchange(is_repeated, cooperates, partner_cooperates))


@compile_inline
def play_game(lane: Index, game: Index, left: Index, right: Index, arrays: Arrays, inputs: RoundInputs) -> None:
    left_counter = np.add(game, game)
    right_counter = np.add(left_counter, uint32(1))
    is_repeated = uniform(draw(inputs.game_type_key, game)) < inputs.repeat_probability
    strategies, key = arrays.single_strategies, inputs.deliberation_key
    left_deliberates, left_cooperates = choose_action(left, left_counter, is_repeated, strategies, key)
    right_deliberates, right_cooperates = choose_action(right, right_counter, is_repeated, strategies, key)
    store_result(lane, 0, left, is_repeated, left_deliberates, left_cooperates, right_cooperates, arrays)
    # On a ring, `right` may exceed the last index, and then wraps around.
    index, player_count = uint32(right), uint32(arrays.player_count)
    wrapped_right = select_value(index < player_count, index, np.subtract(index, player_count))
    store_result(lane, 1, wrapped_right, is_repeated, right_deliberates, right_cooperates, left_cooperates, arrays)


@compile_inline
def play_ring_game(
    lane: Index, first_game: Index, first_left: Index, first_right: Index, arrays: Arrays, inputs: RoundInputs
) -> None:
    play_game(lane, np.add(uint32(first_game), uint32(lane)), first_left + lane, first_right + lane, arrays, inputs)


@compile_inline
def play_listed_game(lane: Index, block_start: Index, arrays: Arrays, inputs: RoundInputs) -> None:
    column = block_start + lane
    play_game(lane, arrays.games[0, column], arrays.games[1, column], arrays.games[2, column], arrays, inputs)


@compile_inline
def add_block_to_tallies(game_count: int, flat_tallies: NDArray[uint64], arrays: Arrays) -> None:
    for game in range(game_count):
        lane = uintp(game)
        flat_tallies[arrays.tally_offsets[0, lane]] += arrays.tally_increments[0, lane]
        flat_tallies[arrays.tally_offsets[1, lane]] += arrays.tally_increments[1, lane]


@compile_inline
def play_all_ring_games(flat_tallies: NDArray[uint64], arrays: Arrays, inputs: RoundInputs) -> None:
    """Play every game of a ring into `flat_tallies`, using contiguous vector loads instead of gathers."""
    strategies, player_count = arrays.single_strategies, arrays.player_count
    for component in range(4):
        for player in range(arrays.ring_radius):
            strategies[component, uintp(player_count + player)] = strategies[component, uintp(player)]
    for distance in range(1, arrays.ring_radius + 1):
        for first_left in range(0, player_count, BLOCK_SIZE):
            game_count = min(BLOCK_SIZE, player_count - first_left)
            first_game = (distance - 1) * player_count + first_left
            arguments = uintp(first_game), uintp(first_left), uintp(first_left + distance), arrays, inputs
            vectorise_32(play_ring_game, 0, (game_count + LANE_COUNT - 1) & -LANE_COUNT, arguments)
            add_block_to_tallies(game_count, flat_tallies, arrays)


@compile_inline
def play_listed_games(
    start: int, stop: int, flat_tallies: NDArray[uint64], arrays: Arrays, inputs: RoundInputs
) -> None:
    """Play the columns `start` to `stop` of `arrays.games`."""
    for block_start in range(start, stop, BLOCK_SIZE):
        game_count = min(BLOCK_SIZE, stop - block_start)
        arguments = uintp(block_start), arrays, inputs
        vectorise_32(play_listed_game, 0, (game_count + LANE_COUNT - 1) & -LANE_COUNT, arguments)
        add_block_to_tallies(game_count, flat_tallies, arrays)


@compile_inline
def partition_players(previous_count: int, arrays: Arrays, repeat_probability: float32) -> int:
    """Move the active players among the first `previous_count` to the front, and return their count."""
    players, strategies, active_count = arrays.players, arrays.single_strategies, uintp(0)
    for index in range(previous_count):
        player = players[uintp(index)]
        arrays.is_active[player] = not rules.frozen(
            strategies[0, player],
            strategies[1, player],
            strategies[2, player],
            strategies[3, player],
            repeat_probability,
        )
        players[uintp(index)], players[active_count] = players[active_count], player
        active_count += arrays.is_active[player]
    return np.intp(active_count)


@compile_inline
def partition_games(previous_count: int, arrays: Arrays) -> int:
    """Move the active games among the first `previous_count` to the front, and return their count."""
    games, active_count = arrays.games, uintp(0)
    for index in range(previous_count):
        column = uintp(index)
        is_active = arrays.is_active[games[1, column]] | arrays.is_active[games[2, column]]
        for row in range(3):
            games[row, column], games[row, active_count] = games[row, active_count], games[row, column]
        active_count += uintp(is_active)
    return np.intp(active_count)


@compile_inline
def find_learners(active_player_count: int, arrays: Arrays) -> int:
    """Fill `arrays.learners` with the players that have two or more non-zero tallies, as a non-zero gain requires.

    Return their count.
    """
    learner_count = uintp(0)
    for player in arrays.players[:active_player_count]:
        nonzero_count = 0
        for row in range(TALLY_COUNT):
            nonzero_count += arrays.tallies[row, player] != 0
        arrays.learners[learner_count] = player
        learner_count += uintp(nonzero_count > 1)
    # Pad the last vector with the index of a dummy player.
    arrays.learners[learner_count : learner_count + uintp(LANE_COUNT)] = arrays.player_count
    return np.intp(learner_count)


@compile_inline
def read_tallies(player: Index, context: int, arrays: Arrays, settings: Settings) -> tuple[rules.Tally, rules.Tally]:
    """Return the tallies of C and of D for `player` in `context`."""
    tally_c = rules.tally(*unpack_tally(arrays.tallies[2 * context, player]), settings.benefit, settings.cost)
    tally_d = rules.tally(*unpack_tally(arrays.tallies[2 * context + 1, player]), settings.benefit, settings.cost)
    return tally_c, tally_d


@compile_inline
def update_component(
    player: Index, component: int, gain: float, step: float, mutation_bits: Bits, arrays: Arrays, settings: Settings
) -> bool:
    """Move `component` of the strategy of `player` by `step` according to `gain`, and return whether it changed."""
    old_value = arrays.strategies[component, player]
    new_value = rules.nudge(old_value, gain, step, uniform(mutation_bits) < float32(settings.mutation))
    arrays.strategies[component, player] = new_value
    arrays.single_strategies[component, player] = new_value
    return new_value != old_value


@compile_inline
def update_strategy(index: Index, arrays: Arrays, settings: Settings, mutation_key: uint64) -> None:
    player = arrays.learners[index]
    intuitive_c, intuitive_d = read_tallies(player, INTUITIVE, arrays, settings)
    one_shot_c, one_shot_d = read_tallies(player, ONE_SHOT, arrays, settings)
    repeated_c, repeated_d = read_tallies(player, REPEATED, arrays, settings)
    deliberate_c, deliberate_d = rules.pooled(one_shot_c, repeated_c), rules.pooled(one_shot_d, repeated_d)

    intuitive_gain = rules.action_gain(intuitive_c, intuitive_d)
    one_shot_gain = rules.action_gain(one_shot_c, one_shot_d)
    repeated_gain = rules.action_gain(repeated_c, repeated_d)
    threshold_gain = rules.threshold_gain(
        arrays.strategies[THRESHOLD, player], intuitive_c, intuitive_d, deliberate_c, deliberate_d, settings.strict
    )

    first_bits = draw(mutation_key, player)
    second_bits = draw(mutation_key, np.add(uint32(player), uint32(arrays.player_count)))
    probability_step, threshold_step = settings.probability_step, settings.threshold_step
    arrays.has_changed[index] = (
        update_component(player, INTUITIVE, intuitive_gain, probability_step, first_bits, arrays, settings)
        | update_component(player, ONE_SHOT, one_shot_gain, probability_step, second_bits, arrays, settings)
        | update_component(player, REPEATED, repeated_gain, probability_step, companion(first_bits), arrays, settings)
        | update_component(player, THRESHOLD, threshold_gain, threshold_step, companion(second_bits), arrays, settings)
    )


@compile_kernel
def play_rounds(
    arrays: Arrays,
    flat_tallies: NDArray[uint64],
    settings: Settings,
    seed: int,
    first_round: int,
    round_count: int,
    stable_round_count: int,
    convergence_window: int,
) -> tuple[int, int]:
    """Play `round_count` rounds, or until `stable_round_count` reaches `convergence_window`.

    Return the number of rounds played and the new `stable_round_count`. `flat_tallies` is a view of `arrays.tallies`.
    """
    repeat_probability = float32(settings.repeat_probability)
    active_player_count, active_game_count = arrays.player_count, arrays.game_count
    for component in range(4):
        for player in range(arrays.player_count):
            arrays.single_strategies[component, player] = arrays.strategies[component, player]

    played_count = 0
    while played_count < round_count and stable_round_count < convergence_window:
        if played_count % PARTITION_INTERVAL == 1:
            active_player_count = partition_players(active_player_count, arrays, repeat_probability)
            active_game_count = partition_games(active_game_count, arrays)

        round = first_round + played_count
        inputs = RoundInputs(
            stream(seed, round, StreamId.GAME_TYPE), stream(seed, round, StreamId.DELIBERATION), repeat_probability
        )
        flat_tallies[:] = 0
        is_dense_ring = arrays.ring_radius and active_game_count > MIN_DENSE_SHARE * arrays.game_count
        if is_dense_ring:
            play_all_ring_games(flat_tallies, arrays, inputs)
        else:
            play_listed_games(0, active_game_count, flat_tallies, arrays, inputs)

        learner_count = find_learners(active_player_count, arrays)
        padded_count = (learner_count + LANE_COUNT // 2 - 1) & -(LANE_COUNT // 2)
        vectorise_64(update_strategy, 0, padded_count, (arrays, settings, stream(seed, round, StreamId.MUTATION)))
        stable_round_count = rules.quiet_rounds(stable_round_count, arrays.has_changed[:learner_count].sum())
        played_count += 1

        is_last_round = played_count == round_count or stable_round_count == convergence_window
        if is_last_round and not is_dense_ring:  # the reported rates need the tallies of the inactive games too
            play_listed_games(active_game_count, arrays.game_count, flat_tallies, arrays, inputs)
    return played_count, stable_round_count
