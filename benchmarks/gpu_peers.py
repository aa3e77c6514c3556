"""The punishment model as array programs on a GPU. `python gpu_peers.py SIZE RUN_COUNT` prints updates a second.

It runs on any Python from 3.10 that has JAX or PyTorch.
"""

import json
import os
import sys
import time
from importlib.util import find_spec


def time_torch(size: int, run_count: int, round_count: int) -> float:
    import torch

    shape = run_count, size, size
    q = torch.rand(*shape, 12, device="cuda")
    state = torch.randint(6, shape, device="cuda")

    def sum_neighbours(values):
        return values.roll(1, 1) + values.roll(-1, 1) + values.roll(1, 2) + values.roll(-1, 2)

    def gather_q_values(index):
        return q.gather(3, index[..., None])[..., 0]

    for step in range(round_count + 10):
        if step == 10:
            torch.cuda.synchronize()
            start_time = time.perf_counter()
        random_value = torch.rand(shape, device="cuda")
        cooperates = torch.where(
            random_value < 0.01, random_value < 0.005, gather_q_values(2 * state) > gather_q_values(2 * state + 1)
        )
        punishes = cooperates & (torch.rand(shape, device="cuda") < 0.2)
        cooperator_count, fines = sum_neighbours(cooperates.float()), sum_neighbours(punishes.float())
        payoff = torch.where(
            cooperates,
            cooperator_count - (4 - cooperator_count) * (0.1 + 0.5 * punishes),
            1.1 * cooperator_count - fines,
        )
        next_state, index = cooperator_count.long() + cooperates, 2 * state + ~cooperates
        old_q, max_next_q = (
            gather_q_values(index),
            torch.maximum(gather_q_values(2 * next_state), gather_q_values(2 * next_state + 1)),
        )
        q.scatter_(3, index[..., None], (old_q + 0.1 * (payoff + 0.9 * max_next_q - old_q))[..., None])
        state = next_state
    torch.cuda.synchronize()
    return size * size * run_count * round_count / (time.perf_counter() - start_time)


def time_jax(size: int, run_count: int, round_count: int) -> float:
    """Return the updates per second of a jitted loop. A hash RNG and selects instead of gathers let XLA fuse it."""
    import jax
    import jax.numpy as jnp

    shape = run_count, size, size
    index = jnp.arange(size * size * run_count, dtype=jnp.uint32).reshape(shape)

    def play_round(step, carry):
        q, state = carry
        bits = index * jnp.uint32(0x9E3779B1) + step.astype(jnp.uint32) * jnp.uint32(0x85EBCA6B)
        bits = (bits ^ bits >> 16) * jnp.uint32(0x21F0AAAD)
        bits = (bits ^ bits >> 15) * jnp.uint32(0x735A2D97)
        random_value, second_random_value = (
            bits * jnp.float32(2.0**-32),
            bits * jnp.uint32(0x9E3779B1) * jnp.float32(2.0**-32),
        )
        q_c, q_d = (jax.lax.select_n(state.astype(jnp.int32), *q[action::2]) for action in range(2))
        cooperates = jnp.where(random_value < 0.01, random_value < 0.005, q_c > q_d)
        punishes = cooperates & (second_random_value < 0.2)
        packed_flags = cooperates.astype(jnp.uint8) + 16 * punishes.astype(jnp.uint8)
        neighbour_sum = sum(jnp.roll(packed_flags, shift, axis) for shift in (1, -1) for axis in (1, 2))
        cooperator_count = neighbour_sum & 15
        payoff = jnp.where(
            cooperates,
            cooperator_count - (4 - cooperator_count) * (0.1 + 0.5 * punishes),
            1.1 * cooperator_count - (neighbour_sum >> 4),
        )
        next_state, old_q = cooperator_count + cooperates, jnp.where(cooperates, q_c, q_d)
        max_next_q = jnp.maximum(
            *(jax.lax.select_n(next_state.astype(jnp.int32), *q[action::2]) for action in range(2))
        )
        new_q = old_q + 0.1 * (payoff + 0.9 * max_next_q - old_q)
        return [jnp.where(2 * state + ~cooperates == entry, new_q, plane) for entry, plane in enumerate(q)], next_state

    play_rounds = jax.jit(lambda carry: jax.lax.fori_loop(0, round_count, play_round, carry))
    carry = jax.block_until_ready(
        play_rounds((list(jax.random.uniform(jax.random.key(1), (12, *shape))), jnp.zeros(shape, jnp.uint8)))
    )
    start_time = time.perf_counter()
    jax.block_until_ready(play_rounds(carry))
    return size * size * run_count * round_count / (time.perf_counter() - start_time)


def time_peers(size: int, run_count: int) -> dict[str, float]:
    """Return the maximum updates per second over three timings, for each installed library."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    peers = {"jax": (time_jax, 5000), "torch": (time_torch, 200)}
    return {
        name: max(time_peer(size, run_count, round_count) for _ in range(3))
        for name, (time_peer, round_count) in peers.items()
        if find_spec(name)
    }


if __name__ == "__main__":
    print(json.dumps(time_peers(*map(int, sys.argv[1:]))))
