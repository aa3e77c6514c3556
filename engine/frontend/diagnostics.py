"""Error messages for common mistakes in a game file."""

import difflib
import re
import traceback
from collections.abc import Collection
from pathlib import Path

_POPULATION_MEASURES = ("cooperation", "cooperation_mean", "share_c", "share_d")
_MODEL_SETTINGS = ("players", "size", "rounds", "seed", "rng", "neighbours", "network", "edges")
_GRID_POSITIONS = ("x", "y", "row", "column", "pos", "position")


def explain_unknown_argument(name: str, known_names: Collection[str]) -> str:
    """Return the error message for the unknown argument `name`, to be appended to the rule's name."""
    if name.startswith("best_") and "payoff" not in known_names:
        return f"has an argument {name!r}, which requires payoff() to rank the neighbours"
    if re.match("(q|next)(_|$)", name) and "q" not in known_names:
        return f"has an argument {name!r}, a table entry, which requires update() to define the table"
    return f"has an unknown argument {name!r}; {_suggest_fix(name, known_names)}"


def _suggest_fix(name: str, known_names: Collection[str]) -> str:
    if name.removeprefix("previous_") in _POPULATION_MEASURES:
        return "use global_mean_cooperates for the whole population, or mean_cooperates for the neighbours"
    if name in _MODEL_SETTINGS:
        return "a rule cannot read this model setting; it can read player_count, degree, index and round"
    if name in _GRID_POSITIONS:
        return "a rule has no position, only its player's index"
    if match := re.fullmatch(r"previous_(global_[a-z]+)_(.+)", name):
        return f"did you mean '{match[1]}_previous_{match[2]}'?"
    if re.fullmatch(r"(global_[a-z]+|mean|max|min)_.+_by_.+", name):
        return (
            "only sum_x_by_y is split by a choice; for anything else, reduce a variable that is 0 for the other choices"
        )
    if (match := re.fullmatch(r"(?:next_)?(.+)_(?:row|entry)", name)) and match[1] in known_names:
        return f"a table requires @choice on {match[1]}(), and the functions update_{match[1]}() and {match[1]}_state()"
    if matches := difflib.get_close_matches(name, known_names, n=1, cutoff=0.75):
        return f"did you mean {matches[0]!r}?"
    return f"define a function {name}() to declare a variable, or add a default value to declare a parameter"


def explain_load_error(error: Exception, source_name: str) -> str:
    """Return the error message for `error`, which the top-level code of `source_name` raised."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == source_name]
    location = f"{source_name}, line {lines[-1]}" if lines else source_name
    module_name = (getattr(error, "name", None) or "").partition(".")[0]
    sibling = Path(source_name).parent / module_name
    is_sibling = bool(module_name) and (sibling.with_suffix(".py").is_file() or sibling.is_dir())
    is_relative = isinstance(error, ImportError) and "relative import" in str(error)
    if is_relative or (isinstance(error, ModuleNotFoundError) and is_sibling):
        return (
            f"{location}: cannot import {module_name or 'a module'} from the same directory, because only this file "
            "is sent to workers; copy the code into it, or install that module as a package"
        )
    return f"{location}: {type(error).__name__}: {error}"
