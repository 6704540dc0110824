import json
import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, stats

import gazear
from gazear.relevance.models.kernel import kernel
from gazear.relevance.models.laplace import fit_posterior
from gazear.relevance.series import session_series
from support import MS, session

seeds = st.integers(0, 1000)


def some_series(seed, count):
    random = np.random.default_rng(seed)
    return [random.normal(0, 1, (random.integers(1, 12), 6)) for _ in range(count)]


def labelled(count=24, by_time=False, pupil_mm=4.0):
    """The relevant ones are either longer, or as long but steadier."""
    random = np.random.default_rng(0)
    return [
        session(
            random.uniform(1, 2) + 3 * (by_time and label),
            label,
            random.uniform(0.2, 0.3) + 0.3 * (label and not by_time),
            pupil_mm=pupil_mm,
        )
        for label in [True, False, False] * (count // 3)
    ]


@given(seeds, st.sampled_from([None, 64]))
def test_the_kernel_is_the_formula(seed, steps):
    series = some_series(seed, 5)

    def formula(x, v):
        length = steps or 2 * max(len(x), len(v))
        pairs = [(x[math.floor(t * len(x) / length)], v[math.floor(t * len(v) / length)]) for t in range(length)]
        return sum(math.exp(-(math.dist(a, b) ** 2) / math.sqrt(6) ** 2) for a, b in pairs) / length

    expected = np.array([[formula(x, v) for v in series] for x in series[:3]])
    assert kernel(series[:3], series, steps) == pytest.approx(expected, abs=1e-12)


@given(seeds)
def test_the_fixed_kernel_is_positive_semi_definite(seed):
    series = some_series(seed, 25)
    assert np.linalg.eigvalsh(kernel(series, series)).min() > -1e-9


@pytest.mark.parametrize("seed", range(3))
def test_the_posterior_agrees_with_optimisation_differences_and_quadrature(seed):
    series = [each * 0.6 for each in some_series(seed, 18)]
    signs = np.random.default_rng(seed).choice([-1, 1], 14)
    gram, cross = kernel(series[:14], series[:14]), kernel(series[14:], series[:14])
    inverse = np.linalg.inv(gram)

    def log_likelihood(latent):
        return stats.norm.logcdf(signs * latent)

    mode = optimize.minimize(lambda f: f @ inverse @ f / 2 - log_likelihood(f).sum(), np.zeros(14), tol=1e-10).x
    curvature = -(log_likelihood(mode + 1e-4) - 2 * log_likelihood(mode) + log_likelihood(mode - 1e-4)) / 1e-8
    covariance = np.linalg.inv(inverse + np.diag(curvature))

    def expected(row):
        weights = inverse @ row
        latent = stats.norm(weights @ mode, math.sqrt(1 - row @ weights + weights @ covariance @ weights))
        return integrate.quad(lambda f: stats.norm.cdf(f) * latent.pdf(f), -10, 10)[0]

    found = fit_posterior(gram, signs > 0).probabilities(cross)
    assert found == pytest.approx([expected(row) for row in cross], abs=1e-5)


def test_the_series_worked_by_hand():
    spots = [(0, 400, 0, 0, 2), (500, 1100, 3, 4, 4), (1200, 1400, 3, 5, None), (4200, 4500, 3, 8, 2)]
    fixations = tuple(gazear.Fixation(start * MS, end * MS, *rest) for start, end, *rest in spots)
    series = session_series(replace(session(4.5), fixations=fixations))
    assert series.shape == (5, 6)
    assert series[0] == pytest.approx([5, 0, 0.45, 0.05, 2.5 * math.pi, 1.5 * math.pi])
    assert series[1, :3] == pytest.approx([3, 2, 0.4])
    assert series[4] == pytest.approx([math.nan, math.nan, 0.3, 0, math.pi, 0], nan_ok=True)


@pytest.mark.parametrize("steps", [64, None])
@pytest.mark.parametrize("pupil_mm", [4.0, None])
def test_the_gp_learns_and_survives_its_file(tmp_path, steps, pupil_mm):
    model = gazear.GaussianProcess.fit(labelled(pupil_mm=pupil_mm), steps)
    gazear.save_model(model, tmp_path / "model.json")
    steady, restless = session(1.5, fixation_s=0.55), session(1.5, fixation_s=0.25)
    assert model.probability(steady) > 0.7 and model.probability(restless) < 0.3
    assert gazear.load_model(tmp_path / "model.json").probability(steady) == pytest.approx(model.probability(steady))
    assert 0 < model.probability(replace(steady, fixations=())) < 1


@pytest.mark.parametrize("kind", ["auto", "svm"])
def test_other_kinds_learn_and_survive_their_files(tmp_path, kind):
    model = gazear.train(labelled(90), kind).model
    gazear.save_model(model, tmp_path / "model.json")
    steady, restless = session(1.5, fixation_s=0.55), session(1.5, fixation_s=0.25)
    assert model.probability(steady) > 0.7 and model.probability(restless) < 0.3
    assert gazear.load_model(tmp_path / "model.json").probability(steady) == pytest.approx(model.probability(steady))


def test_auto_says_what_drove_it():
    assert gazear.train(labelled(90)).model.explain(session(1.5, fixation_s=0.55))[0][0] == "fixations"
    name, shift = gazear.train(labelled(90, by_time=True)).model.explain(session(5))[0]
    assert name == "time on the object" and shift > 0


@given(seeds)
def test_a_few_random_labels_leave_auto_in_the_priors_order(seed):
    random = np.random.default_rng(seed)
    looks = [
        session(random.uniform(0.5, 6), index < 3, *random.uniform([0.15, 1, 3], [0.6, 5, 5])) for index in range(40)
    ]
    chances = gazear.train(looks[:10]).model.probabilities(looks)
    assert stats.spearmanr(chances, [each.dwell_s for each in looks]).statistic > 0.95


def test_auto_adapts_to_a_wearer():
    eager = [replace(session(2, index % 5 > 0), wearer="eager") for index in range(40)]
    choosy = [replace(session(2, index % 5 == 0), wearer="choosy") for index in range(40)]
    model = gazear.train(eager + choosy).model
    low, pooled, high = (model.probability(replace(session(2), wearer=name)) for name in ("choosy", "new", "eager"))
    assert low + 0.08 < pooled < high - 0.08


def test_an_unpressed_return_to_a_pressed_object_is_no_negative():
    looks = [replace(each, object=gazear.Object(str(n))) for n, each in enumerate(labelled(by_time=True))]
    returns = [session(5, False, start_ns=60_000 * MS, name=each.object.name) for each in looks if each.label]
    assert gazear.train(looks + returns).model.probability(session(5)) == gazear.train(looks).model.probability(
        session(5)
    )


def test_a_model_from_a_table_ignores_live_positions_and_pupils():
    looks = [
        replace(session(2, label, step_deg=300 if label else 40), physical_units=False) for label in [True, False] * 40
    ]
    for kind in ("auto", "gp"):
        model = gazear.train(looks, kind).model
        assert model.probability(looks[0]) > 0.7
        assert model.probability(session(2, step_deg=300)) == model.probability(session(2, step_deg=1, pupil_mm=2))


def test_the_dwell_model_moves_to_the_wearers_own_pace():
    slow = [session(9 if label else 5, label) for label in [True, False] * 30]
    model = gazear.train(slow, "dwell").model
    assert model.probability(session(5)) < 0.3 < 0.7 < model.probability(session(9))


def test_one_class_is_refused():
    with pytest.raises(gazear.TrainingError, match="there are 0 and 5"):
        gazear.train([session(label=False)] * 5 + [session()])


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 2}, "newer gazear"), ({"labels": [True]}, "differ in number"), ({"mean": [math.nan] * 6}, "mean")],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, change, message):
    path = tmp_path / "model.json"
    gazear.save_model(gazear.GaussianProcess.fit(labelled()), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(gazear.InputError, match=message):
        gazear.load_model(path)


def test_a_model_overwrites_no_other_kind_of_file(tmp_path):
    (path := tmp_path / "gazear.db").write_text("labels")
    with pytest.raises(gazear.InputError, match="not a model"):
        gazear.save_model(gazear.DwellModel(), path)
    assert path.read_text() == "labels"
