"""Does the cross-validated gain of a combined score promise more than its final model keeps?

python -m benchmarks.simulations.combine
"""

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, study

USELESS = np.zeros(100)
USEFUL = np.r_[0.4, 0.3, -0.3, 0.2, np.zeros(96)]


def limits_and_truth(rng, kind, effects, studies, n=300, keep=5, others=20_000, **options):
    """Study x (low, gain, high, the final model's gain on very many other subjects)."""
    fresh, found = study(rng, kind, others, effects), []
    for _ in range(studies):
        data = study(rng, kind, n, effects)
        model = cw.combine(
            data, base=["age", "male"], keep=keep, horizon=1.5, progress=False, **options
        )
        true = true_gain(model, fresh) if effects.any() else 0.0
        found.append([*(model[name].item() for name in ("gain_low", "gain", "gain_high")), true])
    return np.array(found)


def true_gain(model, fresh):
    predicted = cw.predict(model, fresh, horizon=0.0)
    scores = np.column_stack([predicted.score, predicted.base_score])
    scored = fresh.isel(biomarker=[0, 1]).assign(marker=(("subject", "biomarker"), scores))
    c = cw.concordance(scored, horizon=1.5, progress=False).c.values
    return (c[0] - c[1]).item()


def table(settings, seed, studies=250) -> None:
    rng = np.random.default_rng(seed)
    for name, effects in settings.items():
        for kind in KINDS:
            low, gain, high, true = limits_and_truth(rng, kind, effects, studies).T
            misses = f"{np.mean(low > true):6.1%} {np.mean(high < true):6.1%}"
            print(f"{name:<9}{kind:<8}{true.mean():.4f} {gain.mean():+.4f} {misses}", flush=True)


def main() -> None:
    print("250 studies of 300 subjects, keeping 5 of 100 markers: the mean true gain (0 if")
    print("useless) and estimate, and the share with the lower limit above it, or the upper below")
    table({"useless": USELESS, "weak": USEFUL}, seed=0)
    table({"strong": 2.5 * USEFUL}, seed=1)


if __name__ == "__main__":
    main()
