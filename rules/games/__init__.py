"""The catalogue. Each game is an ordinary game file, which `cooplab new` can copy as a template."""

from pathlib import Path

CATALOGUE = {path.stem.replace("_", "-"): path for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))}

RELEASED_FINGERPRINTS = {
    "bush-mosteller": "v2:33b1ea6e17d54c38",
    "loners": "v2:801663fff4f94cad",
    "mixed": "v2:5701ab111d96c07e",
    "public-goods": "v2:c5baf4157073445b",
    "reputation": "v2:c3ec63ed25142b8c",
    "sarsa": "v2:9a828dea43bfa419",
}
"""The games of version 0.2.0. While one keeps this fingerprint, its identity is its name, and its sweep seeds hold."""
