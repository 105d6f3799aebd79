"""Times one way to choose GPUs from a random matrix: matrix_solvers.py SOLVER GPUS K LOWEST_RATE

Each way runs in a process of its own, so that its peak memory is its own.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Answer = dict[str, float | None]


def by_gputopo() -> Callable[[Matrix, int], Answer]:
    import gputopo

    def solve(matrix: Matrix, k: int) -> Answer:
        found = gputopo.select(matrix, k)
        return {"score": found.score, "bound": found.bound}

    return solve


def by_enumeration() -> Callable[[Matrix, int], Answer]:
    def solve(matrix: Matrix, k: int) -> Answer:
        subsets = itertools.combinations(range(len(matrix)), k)
        best = max(float(matrix[np.ix_(gpus, gpus)].sum()) for gpus in subsets)
        return {"score": best / (k * (k - 1))}

    return solve


def by_milp() -> Callable[[Matrix, int], Answer]:
    """A 0 or 1 for each GPU, and a share for each pair. A chosen GPU is in k - 1 pairs."""
    from scipy import optimize, sparse

    def solve(matrix: Matrix, k: int) -> Answer:
        gpus = len(matrix)
        ends = np.triu_indices(gpus, 1)
        pairs = len(ends[0])
        each_gpu = sparse.eye(gpus, format="csr")
        first, second = (each_gpu[end] for end in ends)
        is_gpu = np.r_[np.ones(gpus), np.zeros(pairs)]
        degrees = sparse.hstack([(1 - k) * each_gpu, (first + second).T])
        constraints: list[tuple[object, float, int]] = [(is_gpu, k, k), (degrees, 0, 0)]
        for end in (first, second):
            constraints.append((sparse.hstack([-end, sparse.eye(pairs)]), -np.inf, 0))
        costs = np.r_[np.zeros(gpus), -matrix[ends]]
        found = optimize.milp(costs, integrality=is_gpu, bounds=(0, 1), constraints=constraints)
        return {"score": -2 * found.fun / (k * (k - 1))}

    return solve


def main(solver: str, gpus: int, k: int, lowest: float) -> None:
    solve = {"gputopo": by_gputopo, "enumeration": by_enumeration, "milp": by_milp}[solver]()
    upper = np.triu(np.random.default_rng(1).uniform(lowest, 100, (gpus, gpus)), 1)
    matrix = upper + upper.T
    start, calls = time.process_time(), 0
    while calls == 0 or time.process_time() - start < 1:
        answer = solve(matrix, k)
        calls += 1
    print(json.dumps(answer | {"seconds": (time.process_time() - start) / calls}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]))
