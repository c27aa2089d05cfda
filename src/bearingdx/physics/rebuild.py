"""Rebuilds the shipped fault classifier from simulated machines: python -m bearingdx.physics.rebuild"""

import warnings

import numpy as np
from safetensors.numpy import save
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from ..outputs import write_bytes
from ..runner import run_jobs
from .bearing import FAULTS
from .classifier import WEIGHTS, describe, fault_logits
from .evidence import gather
from .random_machines import random_case

CASES = 24_000
_MEMBERS = 5
_CASES_PER_JOB = 200


def simulate_rows(first_seed: int) -> tuple[np.ndarray, np.ndarray]:
    rows, truths = [], []
    for case in map(random_case, range(first_seed, first_seed + _CASES_PER_JOB)):
        rows.append(describe(gather(case.samples, case.rate, case.stated_rpm, case.bearing), case.bearing))
        truths += [fault in case.faults for fault in FAULTS]
    return np.concatenate(rows), np.array(truths)


def fit(rows: np.ndarray, truths: np.ndarray) -> dict[str, np.ndarray]:
    """Train on eight tenths, calibrate on the ninth, and compare with other classifiers on the last."""
    train, calibrate, test = np.split(np.arange(len(rows)), [len(rows) // 10 * 8, len(rows) // 10 * 9])
    low, high = np.quantile(rows[train], [0.001, 0.999], axis=0)
    weights = {"low": low, "high": high, "mean": rows[train].mean(axis=0), "scale": rows[train].std(axis=0) + 1e-6}
    x = ((np.clip(rows, low, high) - weights["mean"]) / weights["scale"]).astype(np.float32)
    with warnings.catch_warnings(action="ignore"):  # the number of passes is fixed on purpose
        members = [
            MLPClassifier((64, 32), alpha=0.05, batch_size=256, max_iter=30, random_state=seed).fit(
                x[train], truths[train]
            )
            for seed in range(_MEMBERS)
        ]
    for layer in range(3):
        weights[f"weight{layer}"] = np.stack([member.coefs_[layer] for member in members])
        weights[f"bias{layer}"] = np.stack([member.intercepts_[layer] for member in members])
    weights["calibration"] = np.array([1.0, 0.0])
    platt = LogisticRegression().fit(fault_logits(rows[calibrate], weights)[:, None], truths[calibrate])
    weights["calibration"] = np.array([platt.coef_[0, 0], platt.intercept_[0]])

    ours = expit(fault_logits(rows[test], weights))
    print(f"Log loss on {len(test) // len(FAULTS)} held-out simulated machines")
    print(f"  this network: {log_loss(truths[test], ours):.4f}")
    for name, rival, columns in (
        ("comb scores alone", LogisticRegression(max_iter=500), slice(0, 8)),
        ("logistic regression", LogisticRegression(max_iter=500), slice(None)),
        ("boosted trees", HistGradientBoostingClassifier(max_iter=300, random_state=0), slice(None)),
    ):
        theirs = rival.fit(x[train, columns], truths[train]).predict_proba(x[test, columns])[:, 1]
        print(f"  {name}: {log_loss(truths[test], theirs):.4f}")
    for lower, upper in ((0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)):
        inside = (ours > lower) & (ours <= upper)
        print(f"  said {ours[inside].mean():.3f}, true {truths[test][inside].mean():.3f} ({inside.sum()} rows)")
    return {name: np.ascontiguousarray(value, np.float32) for name, value in weights.items()}


def main() -> None:
    from . import rebuild  # under its own name, so that worker processes can import it

    done = dict(run_jobs(rebuild.simulate_rows, range(0, CASES, _CASES_PER_JOB), processes=True))
    rows, truths = map(np.concatenate, zip(*(done[job] for job in sorted(done)), strict=True))
    write_bytes(WEIGHTS, save(fit(rows, truths)))


if __name__ == "__main__":
    main()
