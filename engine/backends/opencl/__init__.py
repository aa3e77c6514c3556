"""Runs synchronous games on OpenCL devices, with results that match the CPU bitwise."""
