"""Topologies with node names: the lattice, generated networks, and networks read from files. Imports no model."""
