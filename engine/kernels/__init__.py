"""Assembles a game's rules into kernels: IR functions that loop over the players. No back end is assumed."""
