"""The back ends that execute the IR. All produce bitwise identical results."""
