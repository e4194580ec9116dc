"""Does the cross-validated gain of a combined score promise more than its final model keeps?

python -m benchmarks.simulations.combine [gains] [risks] [echoes]
"""

import sys

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.cohorts import KINDS, cohort, study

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


def gains() -> None:
    print("250 studies of 300 subjects, keeping 5 of 100 markers: the mean true gain (0 if")
    print("useless) and estimate, and the share with the lower limit above it, or the upper below")
    table({"useless": USELESS, "weak": USEFUL}, seed=0)
    table({"strong": 2.5 * USEFUL}, seed=1)


def with_two_causes(rng, n, effects, competes):
    """Simulated subjects, and whether each has the event by time 1 if nobody is censored."""
    age, x = rng.normal(size=n), rng.normal(size=(n, len(effects)))
    own = rng.exponential(2 * np.exp(-0.5 * age - x @ effects))
    other = rng.exponential(2 * np.exp(-0.7 * age)) if competes else np.full(n, np.inf)
    times = np.array([rng.uniform(0, 3, n), own, other])
    data = cohort(x, times.min(axis=0), times.argmin(axis=0), "time", age=60 + 10 * age)
    return data, (own <= 1) & (own < other)


def risk_misses(rng, effects, studies, competes=False, weighted=False, others=20_000, **options):
    """Study x (Brier score, net benefit) x (lower limit above the true gain, upper below)."""
    fresh, is_case = with_two_causes(rng, others, effects, competes)
    found = []
    for _ in range(studies):
        data = with_two_causes(rng, 700 if weighted else 400, effects, competes)[0]
        if weighted:  # All events are sampled, and two in five of the others.
            chance = np.where(data.event.values[:, 0] == 1, 1.0, 0.4)
            data = data.assign_coords(w=("subject", 1 / chance))
            data, options["weights"] = data.isel(subject=rng.random(700) < chance), "w"
        model = cw.combine(
            data, base="age", keep=5, horizon=1, thresholds=0.3, progress=False, **options
        )
        predicted = cw.predict(model, fresh).squeeze()
        risks = np.array([predicted.base_risk, predicted.risk])
        brier = ((is_case - risks) ** 2).mean(axis=1)
        benefit = ((risks >= 0.3) * (is_case - 0.3)).mean(axis=1) / 0.7
        truths = {"brier_gain": brier[0] - brier[1], "net_benefit_gain": benefit[1] - benefit[0]}
        found.append(
            [
                [model[f"{name}_low"].item() > true, model[f"{name}_high"].item() < true]
                for name, true in truths.items()
            ]
        )
    return np.array(found)


def risks(studies=200) -> None:
    print(f"{studies} studies, keeping 5 of 20 markers: the share with the lower limit above the")
    print("final model's true gain, and the upper below it, in the Brier score and in net benefit")
    rng = np.random.default_rng(2)
    settings = {
        "useless": (USELESS, {}),
        "weak": (USEFUL, {}),
        "weak, competing events": (USEFUL, {"competes": True}),
        "weak, sampling weights": (USEFUL, {"weighted": True}),
    }
    for name, (effects, how) in settings.items():
        misses = risk_misses(rng, effects[:20], studies, **how).mean(axis=0).ravel()
        print(f"{name:<24}", *(f"{share:6.1%}" for share in misses), flush=True)


def echoes(studies=50) -> None:
    print(
        f"Of {studies} sets of five markers that only echo a real, skewed base, those with a gain"
    )
    rng = np.random.default_rng(3)
    cohorts = {
        "pbc": ("death", "bili"),
        "rotterdam": ("recurrence", "nodes"),
        "mgus2": ("progression before death", "creat"),
    }
    for name, (outcome, skewed) in cohorts.items():
        data = getattr(cw.examples, name)().sel(outcome=[outcome])
        base = data.marker.sel(biomarker=skewed).values
        time, event, found = data.response.values[:, 0], data.event.values[:, 0], 0
        for _ in range(studies):
            x = (base[:, None] + 0.5) * rng.lognormal(0, 0.2, (len(base), 5))
            echo = cohort(x, time, event, "time", known=base, age=data.age.values)
            found += cw.combine(echo, base=["known", "age"], progress=False).gain_low.item() > 0
        print(f"{name:<12}{found}", flush=True)


def main() -> None:
    for part in (gains, risks, echoes):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()


if __name__ == "__main__":
    main()
