import numpy as np
import pytest

from uw_debris_perception.survey.decisions import ItemChanges
from uw_debris_perception.survey.repository import ItemKey, SurveyRepository
from uw_debris_perception.survey.repository.dive_index import write_dive_index

from support.stored_dives import ITEM_POSITIONS, write_dive


def open_site(directory, *dives):
    write_dive_index(directory, {dive.name: dive for dive in dives}, merge_dives=True)
    return SurveyRepository(directory)


def list_changes(repository):
    return {"+".join(map(str, item.members)): item.change for item in repository.items}


def test_changes_are_stated_only_where_both_dives_searched(tmp_path):
    earlier = write_dive(tmp_path / "a", [(2, 1), (6, -1), (18, 0)])
    later = write_dive(tmp_path / "b", [(2.1, 1), (9, 0), (5, 8)], day=1, length_m=12)
    assert list_changes(open_site(tmp_path, later, earlier)) == {
        "b:1+a:1": "still_there",
        "b:2": "new",
        "b:3": None,
        "a:2": "gone",
        "a:3": None,
    }


def test_two_cameras_of_one_dive_give_one_list_without_changes(tmp_path):
    repository = open_site(tmp_path, write_dive(tmp_path / "a"), write_dive(tmp_path / "b", ITEM_POSITIONS[:3]))
    assert list_changes(repository) == {"a:1+b:1": None, "a:2+b:2": None, "a:3+b:3": None, "a:4": None}


@pytest.mark.parametrize("seed", range(5))
def test_a_fix_bias_larger_than_the_item_spacing_is_compensated(tmp_path, seed):
    generator = np.random.default_rng(seed)
    positions = np.column_stack([np.arange(2, 28, 2), np.zeros(13)]) + generator.uniform(
        (-0.5, -1.4), (0.5, 1.4), (13, 2)
    )
    noisy_positions = positions[1:] + generator.normal(0, 0.07, (12, 2))
    earlier = write_dive(tmp_path / "a", positions.tolist(), length_m=30)
    later = write_dive(tmp_path / "b", noisy_positions.tolist(), day=1, length_m=30, fix_bias=(2.2, -2.5))
    expected = {"a:1": "gone"} | {f"a:{index + 1}+b:{index}": "still_there" for index in range(1, 13)}
    assert list_changes(open_site(tmp_path, earlier, later)) == expected


def test_unrelated_items_are_not_aligned_by_chance(tmp_path):
    earlier = write_dive(tmp_path / "a", [(2, 1), (6, -1), (15, 1)])
    later = write_dive(tmp_path / "b", [(4, 1), (8, -1), (12, 0)], day=1)
    assert sorted(list_changes(open_site(tmp_path, earlier, later)).values()) == ["gone"] * 3 + ["new"] * 3


def test_decisions_from_an_earlier_dive(tmp_path):
    earlier = SurveyRepository(write_dive(tmp_path / "a"))
    earlier.update_items([ItemKey("a", 1)], ItemChanges(status="rejected", rejected_as="life"))
    earlier.update_items([ItemKey("a", 2)], ItemChanges(status="collected"))
    earlier.update_items([ItemKey("a", 3)], ItemChanges(label="biodegradable", category="wood"))
    repository = open_site(tmp_path, earlier.directory, write_dive(tmp_path / "b", day=1))
    assert [(str(item.key), item.status, item.label, item.change) for item in repository.items] == [
        ("a:2", "accepted", "non_biodegradable", "still_there"),
        ("a:3", "unreviewed", "biodegradable", "still_there"),
        ("a:4", "unreviewed", "non_biodegradable", "still_there"),
        ("b:1", "unreviewed", "non_biodegradable", "new"),
    ]

    repository.split_items([ItemKey("b", 4)])
    assert {"a:4": "gone", "b:4": "new"}.items() <= list_changes(repository).items()


def test_dives_without_fixes_are_not_merged(tmp_path):
    dives = [write_dive(tmp_path / name, day=day, is_georeferenced=False) for day, name in enumerate("ab")]
    assert list(list_changes(open_site(tmp_path, *dives)).values()) == [None] * 8
