"""The limits on what one browser tab may request from the server."""

from ..errors import CooplabError
from ..models.parameters.common import Parameters
from ..networks.options import HYPERGRAPH, LATTICE, Limits

MAX_LATTICE_SIZE = 500
NETWORK_LIMITS = Limits(max_players=2_500, max_edges=20_000, max_megabytes=8)
MAX_GROUP_SIZE = 50
"""The maximum group size. Cluster detection enumerates every pair of members in a group."""
MAX_UPLOAD_BYTES = {"checkpoint": 20 * 2**20, "network": 2 * 2**20}
MAX_SNAPSHOT_BYTES = 32 * 2**20
"""The maximum size of a run's state. A game with many states can exceed it within `MAX_LATTICE_SIZE`."""
MAX_CACHE_BYTES = 256 * 2**20
"""The memory limit of the history cache, which all tabs share."""
MAX_CHANGE_COUNT = 500
MAX_PAINTED_PLAYERS = 500_000
"""The maximum number of painted players, summed over the strokes of one run."""
MAX_UPDATE_COUNT = 10**13
"""The maximum of players × rounds in a replay or a sweep."""
MAX_URL_LENGTH = 100_000
MAX_SWEEP_COUNT = 10
"""The maximum number of sweeps per model in a tab, which equals the number of distinguishable colours."""
MAX_TABS = 64
ABANDONED_SECONDS = 60
"""The timeout after which a disconnected tab is closed. Its URL then restores the run."""


def check_size(parameters: Parameters) -> None:
    if parameters.network == LATTICE:
        _check_limit("size", parameters.size, MAX_LATTICE_SIZE)
        return
    player_count, edge_count = parameters.count_players_and_edges()
    if parameters.network == HYPERGRAPH:
        group_size = parameters.get_builtin_value("group_size")
        check_groups(edge_count * group_size, group_size)
    check_network(player_count, edge_count)


def check_network(player_count: int, edge_count: int) -> None:
    _check_limit("players", player_count, NETWORK_LIMITS.max_players)
    _check_limit("the number of edges", edge_count, NETWORK_LIMITS.max_edges)


def check_groups(member_count: int, max_group_size: int) -> None:
    _check_limit("group_size", max_group_size, MAX_GROUP_SIZE)
    _check_limit("the number of group memberships", member_count, NETWORK_LIMITS.max_edges)


def check_history(change_count: int, painted_count: int) -> None:
    hint = "; to continue, download a checkpoint and load it"
    _check_limit("the number of changes", change_count, MAX_CHANGE_COUNT, hint)
    _check_limit("the number of painted players", painted_count, MAX_PAINTED_PLAYERS, hint)


def check_update_count(update_count: int) -> None:
    _check_limit("players × rounds", update_count, MAX_UPDATE_COUNT, "; use the command line")


def _check_limit(quantity: str, value: int, limit: int, hint: str = "") -> None:
    if value > limit:
        raise CooplabError(f"{quantity} must be at most {limit:,} in the dashboard, not {value:,}{hint}")
