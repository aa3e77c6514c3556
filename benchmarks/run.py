"""`python benchmarks/run.py [SECTION ...]` prints the tables of docs/performance.md. It requires gcc and idle cores."""

import argparse
from importlib import import_module

from llvmlite.binding import get_host_cpu_name

from cooplab.engine.backends.cpu.target import VECTOR_BITS

SECTIONS = (
    "lattice",
    "widths",
    "games",
    "extensions",
    "networks",
    "readers",
    "interfaces",
    "sweeps",
    "studies",
    "browser",
    "standalone",
    "load_test",
    "lessons",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, metavar="SECTION", help=", ".join(SECTIONS))
    sections = parser.parse_args().sections or SECTIONS
    print(f"CPU: {get_host_cpu_name()}, {VECTOR_BITS}-bit vectors")
    for section in sections:
        print(f"\n| {section.replace('_', ' ').capitalize()} | Measured |\n|---|---|")
        for title, result in import_module(section).generate_rows():
            print(f"| {title} | {result} |", flush=True)
