import itertools
import math
import random
from fractions import Fraction

import gputopo
import numpy as np
import pytest


def exact_score(matrix, gpus, objective):
    rates = [Fraction(matrix[a][b]) for a, b in itertools.permutations(gpus, 2)]
    return min(rates) if objective == "min" else sum(rates) / len(rates)


def random_matrix(chance, size):
    rate = chance.choice([lambda: chance.choice([0, 0, 25, 50]), lambda: chance.uniform(0, 400)])
    scale = chance.choice([1, 1, 2.0**-60, 2.0**1015])
    diagonal = chance.choice([0, -1, 1e6, math.nan, math.inf, None])
    return [[diagonal if a == b else rate() * scale for b in range(size)] for a in range(size)]


@pytest.mark.parametrize("objective", ["mean", "min"])
def test_the_choice_is_the_first_best_of_all_sets(objective):
    chance = random.Random(1)
    for _ in range(150):
        size = chance.randint(4, 8)
        matrix, k = random_matrix(chance, size), chance.randint(2, size - 1)
        require, exclude = ([gpu] * chance.randint(0, 1) for gpu in chance.sample(range(size), 2))
        sets = itertools.combinations([gpu for gpu in range(size) if gpu not in exclude], k)
        allowed = [gpus for gpus in sets if set(require) <= set(gpus)]
        best = max(allowed, key=lambda gpus: exact_score(matrix, gpus, objective))
        found = gputopo.select(matrix, k, objective, require=require, exclude=exclude)
        assert found.devices == list(best)
        assert math.isclose(found.score, exact_score(matrix, best, objective), rel_tol=1e-15)
        assert found.optimal and found.bound == found.score


@pytest.mark.parametrize("objective", ["mean", "min"])
def test_groups_are_the_first_split_whose_weakest_is_strongest(objective):
    chance = random.Random(2)
    for _ in range(80):
        k, count = chance.choice([(2, 2), (2, 3), (3, 2), (4, 2), (2, 4)])
        size = chance.randint(k * count, 8)
        matrix = random_matrix(chance, size)
        require = chance.sample(range(size), chance.randint(0, 2))
        sets = list(itertools.combinations(range(size), k))
        scores = {gpus: exact_score(matrix, gpus, objective) for gpus in sets}
        splits = [
            split
            for split in itertools.combinations(sets, count)
            if len(used := set().union(*split)) == k * count and used >= set(require)
        ]
        best = max(splits, key=lambda split: min(scores[gpus] for gpus in split))
        found = gputopo.select(matrix, k, objective, groups=count, require=require)
        assert [tuple(group.gpus) for group in found.groups] == list(best)
        assert found.optimal


def nearly_even_rates(size):
    upper = np.triu(np.random.default_rng(3).uniform(97, 100, (size, size)), 1)
    return upper + upper.T


def test_the_weakest_gpus_of_a_large_machine_are_provably_left_out():
    matrix, weak = nearly_even_rates(72), list(range(3, 72, 9))
    matrix[weak] -= 2
    found = gputopo.select(matrix, 64)
    assert found.optimal and found.gpus == [gpu for gpu in range(72) if gpu not in weak]


def test_a_large_machine_is_provably_split_into_pairs():
    matrix = nearly_even_rates(72)
    for gpu in range(36):
        matrix[gpu, 71 - gpu] = matrix[71 - gpu, gpu] = 101
    found = gputopo.select(matrix, 2, groups=36)
    assert found.optimal
    assert [group.gpus for group in found.groups] == [[gpu, 71 - gpu] for gpu in range(36)]


def test_zeros_give_the_first_devices_and_the_array_is_left_alone():
    matrix = np.eye(5, dtype=np.int32)
    assert tuple(gputopo.select(matrix, np.int64(3))) == ([0, 1, 2], 0)
    assert matrix.trace() == 5


def test_one_device_has_no_score():
    assert tuple(gputopo.select([[7]], 1)) == ([0], None)
    assert gputopo.select(np.ones((3, 3)), 1, require=2).gpus == [2]


def test_a_symmetric_matrix_can_be_judged_by_rings():
    square = [[0, 10, 0, 10], [10, 0, 10, 0], [0, 10, 0, 10], [10, 0, 10, 0]]
    with pytest.warns(gputopo.GputopoWarning, match="assumed"):
        assert gputopo.select(square, 4, "ring").score == pytest.approx(20)


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        ([[0, math.nan], [1, 0]], "matrix[0][1] is NaN"),
        (np.ma.masked_equal([[0, 1], [2, 0]], 2), "matrix[1][0] is NaN"),
        ([[0, 1], [-2, 0]], "matrix[1][0] is negative (-2)"),
        (np.array([[0, 1], [math.nan, 0]]), "matrix[1][0] is NaN"),
        (np.array([[0, -3], [1, 0]]), "matrix[0][1] is negative (-3)"),
        ([[0, math.inf], [1, 0]], "matrix[0][1] is inf"),
        ([[0, "fast"], [1, 0]], "matrix[0][1] is 'fast'"),
        ([[0, None], [1, 0]], "matrix[0][1] is None"),
        ([[0, 1], [1]], "row 1 has the shape (1,)"),
        (np.ones((2, 3)), "shape (2, 3)"),
        (np.ones((2, 2, 2)), "shape (2, 2, 2)"),
        ([1, 2], "shape (2,)"),
        ([], "shape (0,)"),
        (np.ones((1025, 1025)), "the limit is 1024"),
    ],
)
def test_what_is_wrong_with_a_matrix_is_named(matrix, words):
    with pytest.raises(ValueError) as error:
        gputopo.select(matrix, 2)
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("request_", "kind", "words"),
    [
        ({"groups": 1}, gputopo.InputError, "k is missing"),
        ({"k": 2, "exclude": "0,1"}, gputopo.InputError, "give numbers"),
        ({"k": 0}, gputopo.InputError, "k is 0"),
        ({"k": 2.5}, gputopo.InputError, "k is 2.5"),
        ({"k": 4}, gputopo.Unavailable, "has 3 GPUs"),
        ({"k": 2, "require": [3]}, gputopo.InputError, "no GPU 3"),
        ({"k": 2, "require": [1], "exclude": [1]}, gputopo.InputError, "both"),
        ({"k": 2, "require": [0, 1, 2]}, gputopo.InputError, "3 GPUs are required"),
        ({"k": 2, "objective": "best"}, gputopo.InputError, "ring, mean or min"),
    ],
)
def test_a_wrong_request_is_refused(request_, kind, words):
    with pytest.raises(kind, match=words):
        gputopo.select(np.ones((3, 3)), **request_)
