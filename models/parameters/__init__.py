"""Parameter schemas and model specifications. These modules import neither Mesa nor NumPy, so `--help` is fast."""
