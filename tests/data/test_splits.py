import numpy as np
import pytest

from waac_cli.data.splits import assign_folds, check_class_sizes, random_split
from waac_cli.errors import InputError

CLASSES = np.repeat([0.0, 1.0, 2.0], [50, 20, 2])
ROWS = np.arange(len(CLASSES))


def test_folds_are_even_stratified_and_seeded():
    folds = assign_folds(CLASSES, ROWS, 5, True, seed=1)
    assert np.ptp(np.bincount(folds)) == 1
    assert np.bincount(folds[CLASSES == 1]).tolist() == [4] * 5
    assert (folds == assign_folds(CLASSES, ROWS, 5, True, seed=1)).all()
    assert (folds != assign_folds(CLASSES, ROWS, 5, True, seed=2)).any()


@pytest.mark.parametrize("classification", [False, True])
def test_groups_stay_whole(classification):
    groups = np.random.default_rng(0).integers(0, 25, len(ROWS))
    folds = assign_folds(CLASSES, groups, 5, classification, seed=1)
    assert set(folds) == set(range(5))
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))


def test_more_folds_than_groups_leaves_one_group_out():
    assert assign_folds(np.zeros(4), np.array([7, 3, 7, 9]), 5, False, 1).tolist() == [1, 0, 1, 2]


def test_each_class_gives_its_share_and_keeps_training_rows():
    external = random_split(CLASSES, ROWS, 0.9, True, seed=1)
    assert np.bincount(CLASSES[external].astype(int)).tolist() == [45, 18, 1]


def test_a_class_too_small_for_the_folds():
    check_class_sizes(CLASSES, "abc", 2)
    with pytest.raises(InputError, match=r"Class 'c' has 2 training rows.*objective.folds=2"):
        check_class_sizes(CLASSES, "abc", 5)
