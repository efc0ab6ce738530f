"""The batched Diverse Density solver against one SciPy L-BFGS-B run a start, on one thread.

    python -m benchmarks.solver DATA

Both maximise the paper's objective from the same starts, one at every positive region, within the
same bounds and to the same tolerance, which is looser than SciPy's own. SciPy gets analytic
gradients made of matrix-vector products. It is run from a random sample of the starts, and its time
is scaled up to all of them; ``--sample 0`` runs every one.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from benchmarks.mil import read_bags
from sidelight.learn.bags import Bags
from sidelight.learn.d2c2.density_objective import NEAREST, Objective
from sidelight.learn.d2c2.density_solver import WEIGHT_BOUNDS, choose_starts, solve
from sidelight.learn.d2c2.prototypes import unit_scaling

TOLERANCE = 1e-6
SETS = ("corel2000", "musk1", "elephant", "fox", "tiger")


def one_at_a_time(objective: Objective) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """-log Q and its gradient at one ``[p, log w]``, in double precision."""
    positive, negative = (
        np.hstack([regions, np.square(regions, dtype=float)])
        for regions in (objective.positive.regions, objective.negative)
    )
    sizes, offsets = objective.positive.sizes, objective.positive.offsets[:-1]
    padded = offsets[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)

    def loss(prototype: np.ndarray) -> tuple[float, np.ndarray]:
        point, log_weights = prototype.reshape(2, -1)
        squares = np.exp(2 * log_weights)
        coefficients = np.concatenate([-2 * squares * point, squares])
        constant = squares @ point**2
        distances = positive @ coefficients + constant
        closest = offsets + distances[padded].argmin(axis=1)
        closeness = np.exp(-np.maximum(negative @ coefficients + constant, NEAREST))
        pressures = closeness / (1 - closeness)
        first, second = (positive[closest].sum(axis=0) - pressures @ negative).reshape(2, -1)
        mass = len(closest) - pressures.sum()
        slopes = [mass * point - first, second - 2 * point * first + mass * point**2]
        value = distances[closest].sum() - np.log1p(-closeness).sum()
        return value, (2 * squares * slopes).ravel()

    return loss


def scipy_optimum(loss: Callable, start: np.ndarray, tolerance: float) -> float:
    features = len(start) // 2
    bounds = [(None, None)] * features + [tuple(np.log(WEIGHT_BOUNDS))] * features
    start = start.astype(float)
    return -minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=tolerance).fun


def compare(data: Path, name: str, label: int, sample: int, tolerance: float) -> str:
    bags, labels = read_bags(data, name)
    packed = Bags.pack(bags)
    origin, scales = unit_scaling(packed.regions, standardise=True)
    scaled = Bags(((packed.regions - origin) * scales)[:, scales > 0], packed.offsets)
    objective = Objective(scaled.select(labels == label), scaled.select(labels != label).regions)
    starts = choose_starts(objective, objective.positive.regions, len(objective.positive.regions))
    objective(starts[:1])  # Loads the compiled kernels.

    began = time.process_time()
    solution = solve(objective, starts, max_iter=500, tol=TOLERANCE)
    seconds = time.process_time() - began

    loss = one_at_a_time(objective)
    chosen = np.random.default_rng(0).permutation(len(starts))[: sample or None]
    began = time.process_time()
    theirs = np.array([scipy_optimum(loss, start, tolerance) for start in starts[chosen]])
    their_seconds = (time.process_time() - began) * len(starts) / len(chosen)

    # Scored by the same double-precision code, and only where SciPy's starts ended up.
    arrivals = solution.prototypes[solution.destinations[chosen]].astype(float)
    ours = np.array([-loss(prototype)[0] for prototype in arrivals])
    return (
        f"| {name} | {len(starts)} | {seconds:.2f} | {their_seconds:.1f} "
        f"| {their_seconds / seconds:.0f} | {ours.max():.2f} / {theirs.max():.2f} "
        f"| {ours.mean():.2f} / {theirs.mean():.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--label", type=int, default=1, help="the positive class")
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--tolerance", type=float, default=TOLERANCE, help="SciPy's")
    options = parser.parse_args()

    print("| Set | Starts | Batched, s | SciPy, s | Ratio | Best log Q | Mean log Q |")
    print("|---|---|---|---|---|---|---|")
    with threadpool_limits(1):
        for name in options.sets:
            row = compare(options.data, name, options.label, options.sample, options.tolerance)
            print(row, flush=True)
    print("\nlog Q is batched / SciPy; higher is better.")


if __name__ == "__main__":
    main()
