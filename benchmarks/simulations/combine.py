"""Does the cross-validated gain of a combined score promise more than its final model keeps?

python -m benchmarks.simulations.combine
"""

import numpy as np

import concordwidgets as cw
from benchmarks.simulations.cohorts import cohort

USELESS = np.zeros(20)
WEAK = np.r_[0.3, 0.2, -0.2, 0.1, np.zeros(16)]
GAINS = ("gain", "brier_gain", "net_benefit_gain")
THRESHOLD = 0.3


def with_two_causes(rng, n, effects, competes):
    """Simulated subjects, and whether each has the event by time 1 if nobody is censored."""
    age, x = rng.normal(size=n), rng.normal(size=(n, len(effects)))
    own = rng.exponential(2 * np.exp(-0.5 * age - x @ effects))
    other = rng.exponential(2 * np.exp(-0.7 * age)) if competes else np.full(n, np.inf)
    times = np.array([rng.uniform(0, 3, n), own, other])
    data = cohort(x, times.min(axis=0), times.argmin(axis=0), "time", age=60 + 10 * age)
    return data, (own <= 1) & (own < other)


def true_gains(model, fresh, is_case):
    """The final model's gains over its base in very many other subjects."""
    predicted = cw.predict(model, fresh).squeeze()
    risks = np.array([predicted.base_risk, predicted.risk])
    scored = cohort(risks.T, fresh.response.values[:, 0], fresh.event.values[:, 0], "time")
    c = cw.concordance(scored, horizon=1, direction=-1, progress=False).c.values[:, 0]
    brier = ((is_case - risks) ** 2).mean(axis=1)
    benefit = ((risks >= THRESHOLD) * (is_case - THRESHOLD)).mean(axis=1) / (1 - THRESHOLD)
    return c[1] - c[0], brier[0] - brier[1], benefit[1] - benefit[0]


def limits_and_truth(
    rng, effects, studies, competes=False, weighted=False, others=10_000, **options
):
    """Study x `GAINS` x (lower limit, estimate, upper limit, truth)."""
    fresh, found = with_two_causes(rng, others, effects, competes), []
    options |= {"keep": 5, "horizon": 1, "thresholds": THRESHOLD, "progress": False}
    for _ in range(studies):
        data = with_two_causes(rng, 700 if weighted else 400, effects, competes)[0]
        if weighted:  # All events are sampled, and two in five of the others.
            chance = np.where(data.event.values[:, 0] == 1, 1.0, 0.4)
            data = data.assign_coords(w=("subject", 1 / chance))
            data, options["weights"] = data.isel(subject=rng.random(700) < chance), "w"
        model = cw.combine(data, base="age", **options)
        limits = [[model[name + end].item() for end in ("_low", "", "_high")] for name in GAINS]
        found.append(np.column_stack([limits, true_gains(model, *fresh)]))
    return np.array(found)


def coverage(studies=100) -> None:
    print(f"{studies} studies: the mean true gain in C and its estimate; then for C, the Brier")
    print("score and net benefit, the share with the lower limit too high, and the upper too low")
    settings = {
        "useless": (USELESS, {}),
        "weak": (WEAK, {}),
        "weak, competing events": (WEAK, {"competes": True}),
        "weak, sampling weights": (WEAK, {"weighted": True}),
    }
    for seed, (name, (effects, how)) in enumerate(settings.items()):
        low, gain, high, true = limits_and_truth(
            np.random.default_rng(seed), effects, studies, **how
        ).T
        misses = np.column_stack([(low > true).mean(axis=1), (high < true).mean(axis=1)])
        shares = " ".join(f"{share:6.1%}" for share in misses.ravel())
        print(f"{name:<24}{true[0].mean():7.3f}{gain[0].mean():7.3f}{shares}", flush=True)


def echoes(studies=20) -> None:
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
    coverage()
    echoes()


if __name__ == "__main__":
    main()
