"""Groups from a file, and random groups."""

import csv
import io
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cooplab.errors import CooplabError
from cooplab.models import GameModel
from cooplab.networks.groups import generate_groups, read_groups
from cooplab.networks.options import ReadOptions

NAMES = ["Ada", "Zoë Müller", "O'Neil, Jr", "7", "#1", "Renée"]
group_lists = st.lists(st.lists(st.sampled_from(NAMES), min_size=3, unique=True), min_size=1, max_size=5)


@given(
    groups=group_lists,
    layout=st.sampled_from(["rows", "padded rows", "group,player", "player,group"]),
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_groups_file_round_trips(tmp_path_factory, groups, layout, delimiter, newline, encoding):
    if (newline, encoding) == ("\r", "cp1252"):
        encoding = "mac_roman"  # as in a spreadsheet's "CSV (Macintosh)"
    memberships = [(f"g{index}", name) for index, group in enumerate(groups) for name in group]
    rows = {
        "rows": groups,
        "padded rows": [group + [""] * (len(NAMES) - len(group)) for group in groups],
        "group,player": [("Group", "Player"), *memberships],
        "player,group": [("member", "group_id"), *(row[::-1] for row in memberships)],
    }[layout]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=newline).writerows(rows)
    (path := tmp_path_factory.mktemp("groups") / "groups.csv").write_bytes(text.getvalue().encode(encoding))
    options = ReadOptions(header=False if "rows" in layout else None)
    assert read_groups(path, options)[0] == groups


@pytest.mark.parametrize(("has_header", "player_count"), [(True, 5), (False, 8)])
def test_header_option_is_applied_and_persists_in_a_checkpoint(tmp_path, has_header, player_count):
    (path := tmp_path / "groups.txt").write_text("First:Second:Third\nAda:Ben:Cy\nBen:Dee:Eve\n")
    GameModel(game="hypergraph", groups=path, network_header=has_header, network_delimiter=":").save(
        file := io.BytesIO()
    )
    assert GameModel.load(file).players == player_count
    with pytest.raises(CooplabError, match="network_columns does not apply"):
        GameModel(game="hypergraph", groups=path, network_columns="1,2")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\nb,c\n", "if they are pairs, pass it as network="),
        (b"group,player,age\n1,Ada,30\n", "the columns group and player and no others"),
        (b"Team A,Team B,Team C\nAda,Ben,Cy\nDee,Eve,Fay\n", "put a group in each row"),
        (b"First,Second,Third\nAda,Ben,Cy\nBen,Dee,Eve\n", "may be a header or a group"),
        (b"First,Second,Third\n1,2,3\n4,5,6\n", "may be a header or a group"),
        (b"group,player\n1,Ada\n,Ben\n", "requires both a group and a member"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        (b'a,"b,c\n', "save them as CSV"),
    ],
)
def test_ambiguous_or_corrupt_file_is_rejected(tmp_path, content, message):
    (path := tmp_path / "groups.csv").write_bytes(content)
    with pytest.raises(CooplabError, match=message):
        read_groups(path)


@pytest.mark.parametrize("group_size", [3, 17])
def test_random_groups_are_uniform_samples_without_replacement(group_size):
    groups = generate_groups(20, 4000, group_size, seed=1).topology.list_groups()
    assert {len(set(group)) for group in groups} == {group_size}
    probability = group_size / 20
    tolerance = 4.5 * (4000 * probability * (1 - probability)) ** 0.5
    membership_counts = Counter(player for group in groups for player in group)
    assert [membership_counts[player] for player in range(20)] == pytest.approx(
        [4000 * probability] * 20, abs=tolerance
    )
