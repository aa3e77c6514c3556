"""Writes the methods paragraph of a paper from an output directory. It executes no user code."""

import json
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from ..analysis import interval_methods
from ..analysis.labels import to_noun
from ..errors import CooplabError
from ..networks.options import HYPERGRAPH, LATTICE, WELL_MIXED
from .definition.sweep_schema import AverageOptions, StopOptions
from .storage.model_summary import ModelSummary
from .storage.provenance import PROVENANCE_DIRECTORY, read_provenance
from .storage.store import DATABASE_FILE, FULL_LENGTH_REASONS, Store
from .storage.stored_results import StoredResults

_NETWORK_TEMPLATES = {
    LATTICE: "a square lattice of side {size} with periodic boundaries and {neighbours} neighbours per cell",
    "ring": "a ring of {players} nodes with degree {degree}",
    "erdos-renyi": "an Erdős–Rényi network of {players} nodes with mean degree {degree}, generated for each run",
    "watts-strogatz": (
        "a Watts–Strogatz network of {players} nodes with mean degree {degree} and rewiring probability {rewiring}, "
        "generated for each run"
    ),
    "barabasi-albert": "a Barabási–Albert network of {players} nodes with mean degree {degree}, generated for each run",
    WELL_MIXED: "a well-mixed population of {players}",
    HYPERGRAPH: (
        "a random hypergraph of {players} nodes, with groups of {group_size} and a mean of {degree} groups per node, "
        "generated for each run"
    ),
}
_SCHEDULE_PHRASES = {
    "synchronous": "synchronous (all players at once in each round)",
    "random": "random sequential (in each round, as many turns of a randomly drawn player as there are players)",
}
_SEPARATELY_STATED_PARAMETERS = {"network", "schedule", "rounds", "precision", "game", "rules"}
_CITATION_PATTERNS = (
    r"\(([A-Z][^()]*(?:arXiv:|doi|\b(?:19|20)\d\d\b|\d, \d)[^()]*)\)",
    r"\b[Aa]fter ([A-Z][^()]*?\b\w*\d\w*)\.(?:\s|$)",
    r"((?:https?://)?doi(?::|\.org/)\S*[^\s.,)])",
)


def describe_directory(directory: str | os.PathLike[str]) -> str:
    """Return a methods paragraph for the run or the sweep in `directory`, followed by the references to cite."""
    directory = Path(directory)
    is_sweep = (directory / DATABASE_FILE).is_file()
    if not (is_sweep or (directory / "run.json").is_file()):
        raise CooplabError(f"{directory} contains neither a sweep nor a finished run")
    summary, environments = read_provenance(directory)
    if is_sweep:
        results = StoredResults.load(directory)
        sizes = results.table[["players", "edges"]].drop_duplicates().to_numpy().tolist()
        varied_names = [*results.axes, results.walk_parameter or ""]
        overridden_names = _find_overridden_parameters(results, summary, varied_names)
        sentences = _describe_model(summary, sizes, [*varied_names, *overridden_names])
        if overridden_names:
            sentences.append(
                f"The subclass sets {_join_phrases([_format_name(summary, name) for name in overridden_names])}."
            )
        sentences += _describe_sweep(results, summary)
        with Store.open(directory) as store:
            releases = store.list_software_versions()
        arithmetic = results.table["arithmetic"].unique().tolist()
    else:
        result = json.loads((directory / "run.json").read_bytes())
        sentences = _describe_model(summary, [[result["players"], result["edges"]]], [])
        sentences += _describe_run(result, summary)
        releases, arithmetic = (
            [result["version"]],
            summary.parameters.get("precision", {"values": ["double"]})["values"],
        )
    sentences.append(_describe_software(releases, arithmetic, environments))

    references = _find_citations(summary.descriptions)
    reference_list = "\n".join(["References:", *(f"- {reference}" for reference in references)])
    return "\n\n".join([" ".join(sentences), *([reference_list] if references else [])])


def _find_overridden_parameters(results: StoredResults, summary: ModelSummary, varied_names: list[str]) -> list[str]:
    """Return the parameters whose values in `results` differ from the sweep file's, because a subclass set them."""
    return [
        name
        for name, entry in summary.parameters.items()
        if summary.user_classes
        and name not in (*varied_names, *_SEPARATELY_STATED_PARAMETERS, "players")
        and isinstance(entry["values"][0], int | float | str)
        and not results.table[name].isin(entry["values"]).all()
    ]


def _describe_model(summary: ModelSummary, sizes: list[list[int]], omitted_names: Sequence[str]) -> list[str]:
    """Return the sentences on the model. `sizes` holds the distinct pairs of player count and edge count."""
    parameters = summary.parameters
    sentences = list(summary.descriptions)
    if summary.user_classes:
        sentences.append(f"This model is modified by our subclass {_join_phrases(summary.user_classes)}.")

    values = {name: _format_values(entry["values"], "or") for name, entry in parameters.items()}
    spaces, stated_names = [], set(_SEPARATELY_STATED_PARAMETERS)
    networks = parameters["network"]["values"]
    group_files = [name for name in parameters.get("groups", {}).get("values", ()) if name in networks]
    for network in networks:
        template = _NETWORK_TEMPLATES.get(network, "")
        stated_names |= set(re.findall(r"\{(\w+)\}", template))
        file_phrase = f"the groups in {network}" if network in group_files else f"the network {network}"
        spaces.append(template.format_map(values) or file_phrase)
    sentences.append(f"The players formed {_join_phrases(spaces, 'or')}.")
    if not all(network in _NETWORK_TEMPLATES for network in networks):
        stated_names |= {"players", *(["groups"] if group_files else [])}
        player_counts, edge_counts = (_format_values(sorted(set(counts)), "or") for counts in zip(*sizes, strict=True))
        sentences.append(
            f"There were {player_counts} players and {edge_counts} {'groups' if group_files else 'edges'}."
        )
    if "schedule" in parameters:
        schedules = [_SCHEDULE_PHRASES.get(name, name) for name in parameters["schedule"]["values"]]
        sentences.append(f"Updating was {_join_phrases(schedules, 'or')}.")

    fixed_names = [name for name in parameters if name not in (*stated_names, *omitted_names)]
    if fixed_names:
        settings = [f"{_format_name(summary, name)} = {values[name]}" for name in fixed_names]
        sentences.append(f"The parameters were {_join_phrases(settings)}.")
    return sentences


def _describe_run(result: dict[str, Any], summary: ModelSummary) -> list[str]:
    sentences = [
        f"After round {change['round']:,}, {_format_name(summary, change['name'])} was set to "
        f"{_format_value(change['value'])}."
        for change in summary.changes
    ]
    ending = ", at which point it had settled" if result.get("settled") else ""
    return [*sentences, f"We made one run with seed {result['seed']}, of {result['round']:,} rounds{ending}."]


def _describe_sweep(results: StoredResults, summary: ModelSummary) -> list[str]:
    definition, table, sentences = results.definition, results.table, []
    grid_names = [name for name in definition["vary"] if name in summary.parameters]
    if grid_names:
        axes = [
            f"{_format_name(summary, name)} ({_format_values(summary.parameters[name]['values'])})"
            for name in grid_names
        ]
        sentences.append(f"We varied {_join_phrases(axes)}{', in all combinations' if len(axes) > 1 else ''}.")
    if name := results.walk_parameter:
        values = results.metadata["walk"][1:]
        sentences.append(
            f"Within each run, {_format_name(summary, name)} took the values "
            f"{_format_values(values[: len(values) // 2 + 1])}, and then returned through them; the population kept "
            "its state from each value to the next."
        )
    sentences += _describe_lengths(results)

    run_count, seeds = table["seed"].nunique(), f"with seeds derived from the seed {definition['seed']}"
    measure = _format_measure(results, results.default_measure)
    if search := results.search:
        sentences += [
            f"We located the value of {_format_name(summary, search.parameter)} between {search.start:g} and "
            f"{search.to:g} at which half of the runs end with {measure} at or above {search.level:g}, by adaptive "
            f"sampling with a target precision of ±{search.precision:g} ({run_count:,} runs, {seeds}).",
            interval_methods.SEARCH_INTERVAL,
        ]
    else:
        if refine := results.refine:
            sentences.append(
                f"The grid was run at intervals of {refine.coarse} values, and at full resolution only where {measure} "
                f"crosses {_format_values(refine.levels, 'or')}; the phases of the other cells are inferred."
            )
        replicate_count = definition["replicates"]
        if replicate_count == 1:
            sentences.append(f"Each point is a single run ({run_count:,} in total, {seeds}), and has no interval.")
        else:
            sentences += [
                f"Each point has {replicate_count:,} independent runs ({run_count:,} in total, {seeds}).",
                interval_methods.MEAN_INTERVAL,
            ]
            if "nucleated" in table:
                sentences.append(interval_methods.SHARE_INTERVAL)
    if results.unfinished_notice:
        sentences.append(f"[{results.unfinished_notice}.]")
    return sentences


def _describe_lengths(results: StoredResults) -> list[str]:
    definition, table = results.definition, results.table
    full_length_rounds = table.loc[table["stop_reason"] == "length", "round"]
    lengths = sorted(table["rounds"].dropna().astype(int).unique().tolist())
    if not lengths and not results.walk_parameter:
        lengths = sorted(full_length_rounds.unique().tolist())
    suffix = " at each value" if results.walk_parameter else ""
    qualifier = "" if table["stop_reason"].isin(FULL_LENGTH_REASONS).all() else "at most "
    sentences = [f"A run lasted {qualifier}{_format_values(lengths, 'or')} rounds{suffix}."] if lengths else []

    run_count = table["seed"].nunique()
    if definition["stop"] is not None:
        stop = StopOptions.from_mapping(definition["stop"])
        conditions = {
            "was at most {:g}": stop.extinct,
            "was at least {:g}": stop.saturated,
            "had varied by at most {:g} over the second half of the run": stop.steady,
        }
        phrases = [template.format(level) for template, level in conditions.items() if level is not None]
        measure = _format_measure(results, stop.measure or results.metadata["default_measure"])
        stopped_count = int(table["stop_reason"].isin(["extinct", "saturated", "steady"]).sum())
        sentences.append(
            f"From round {stop.after:,}, a run was stopped once {measure} {_join_phrases(phrases, 'or')} "
            f"({stopped_count:,} of {run_count:,} runs)."
        )
    for reason, stop_description in (
        ("settled", "ended when they had settled"),
        ("absorbed", "reached an absorbing state"),
    ):
        if len(rows := table[table["stop_reason"] == reason].drop_duplicates("seed")):
            median = rows["stop_round"].median()
            sentences.append(
                f"Of {run_count:,} runs, {len(rows):,} {stop_description}, after a median of {median:,.0f} rounds."
            )
    if definition["average"] is not None:
        average = AverageOptions.from_mapping(definition["average"])
        window = "the second half of each run" if average.start is None else f"the rounds after {average.start:,}"
        window = f"the last {average.last:,} rounds" if average.last else window
        measures = _join_phrases([_format_measure(results, name) for name in average.measures])
        sample_counts = _format_values(sorted(table["samples"].unique().tolist()), "or")
        sentences.append(f"Time averages of {measures} use {sample_counts} evenly spaced samples from {window}.")
    return sentences


def _describe_software(releases: list[str], arithmetic: list[str], environments: list[dict[str, str]]) -> str:
    libraries = [
        f"{title} {_join_phrases(list(dict.fromkeys(environment[name] for environment in environments)))}"
        for name, title in {"python": "Python", "mesa": "Mesa", "numpy": "NumPy"}.items()
    ]
    return (
        f"The simulations used cooplab {_join_phrases(releases)} ({', '.join(libraries)}; floating-point precision: "
        f"{_join_phrases(arithmetic)}); the directory {PROVENANCE_DIRECTORY} holds their input files."
    )


def _find_citations(descriptions: list[str]) -> list[str]:
    citations = [
        match for pattern in _CITATION_PATTERNS for text in descriptions for match in re.findall(pattern, text)
    ]
    return [
        citation
        for citation in dict.fromkeys(citations)
        if not any(citation in longer_citation and citation != longer_citation for longer_citation in citations)
    ]


def _format_name(summary: ModelSummary, name: str) -> str:
    entry = summary.parameters.get(name, {"title": name, "symbol": ""})
    return f"{to_noun(entry['title'])} {entry['symbol']}".strip()


def _format_measure(results: StoredResults, name: str) -> str:
    return to_noun(results.labels.get_measure(name).title)


def _format_values(values: Sequence[Any], conjunction: str = "and") -> str:
    """Join `values` with `conjunction`, or format them as a range if they are over five evenly spaced numbers."""
    if len(values) > 5 and all(type(value) in (int, float) for value in values):
        steps = {float(f"{later - earlier:.9g}") for earlier, later in pairwise(values)}
        if len(steps) == 1:
            start_text, end_text, step_text = map(_format_value, (values[0], values[-1], abs(steps.pop())))
            return f"{start_text} to {end_text} in steps of {step_text}"
    return _join_phrases(list(map(_format_value, values)), conjunction)


def _format_value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:,.15g}" if isinstance(value, int | float) else str(value)


def _join_phrases(phrases: Sequence[str], conjunction: str = "and") -> str:
    return f"{', '.join(phrases[:-1])} {conjunction} {phrases[-1]}" if len(phrases) > 1 else "".join(phrases)
