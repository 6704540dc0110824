import numpy as np
import pytest

import gazear
from gazear.relevance.choice.pair_features import SUBSETS
from support import WALL, A, B, Moment, S, Stage, events_of, eventually, exhibit, gaze_script, play

PAIR = gazear.Object("a"), gazear.Object("b")


def gaze(*stretches):
    """At 50 Hz, from (samples, x, y, pupil)."""
    points = [point for count, *point in stretches for _ in range(count)]
    return gazear.PairGaze.from_samples(np.column_stack([np.arange(len(points)) * 20.0, points]), (40, 24))


def test_the_thirty_features_worked_by_hand():
    looks = gaze(
        (2, 0.55, 0.5, 3),
        (11, 0.1, 0.4, 3.5),
        (16, 0.2, 0.6, 3),
        (1, 0.45, 0.5, 3),
        (21, 0.9, 0.3, 4),
        (2, 0.3, 0.5, 3),
    )
    steps = np.hypot(0.1, 0.2) + np.hypot(0.7, 0.3)
    expected = [53, 3.5, 4, 3, 3 / 7, 0.35, 0.2, 0.35, 0.2, 0.8, 0.3, steps / 2, 0.1, 0.2, 0, 0, 0.8, 0.3]
    expected += [1, 0, 1, 0, 1, 200, 400, 2, 1, 900, 2, 1]
    features = gazear.pair_features(looks)
    assert features[:30] == pytest.approx(expected)
    assert features[32:] == pytest.approx([looks.samples[:41, 1].mean(), looks.samples[:49, 1].mean()])
    assert np.isfinite(gazear.pair_features(looks.until(-1))).all()


@pytest.mark.parametrize("subset", SUBSETS)
def test_a_page_drives_the_protocol_and_each_subset_learns_from_it(subset, tmp_path):
    tasks = {category: [(f"{category}-{n}", f"other-{n}") for n in range(20)] for category in "wxyz"}
    task, now_ms, states, random = gazear.PairTask(tasks, seed=1), 0, [], np.random.default_rng(0)
    while (screen := task.screen).state != "done":
        states.append(screen.state)
        if screen.state == "pair":
            target_x = 0.15 if screen.left.startswith(screen.category) else 0.85
            for x in [0.5] * 10 + [random.choice([0.15, 0.85])] * 8 + [target_x] * 14:
                task.gaze(now_ms := now_ms + 33, x, 0.5, 3)
        assert (task.key(now_ms) is screen) == (screen.state == "cross")
        if screen.state == "cross":
            now_ms += 2000
            assert task.tick(now_ms - 1) is screen and task.tick(now_ms) is not screen
    assert states == ["calibration"] * 5 + ["instruction", *["pair", "cross"] * 20] * 4
    gazes, sides = [trial.gaze for trial in task.trials], [trial.right_is_target for trial in task.trials]
    gazear.save_model(gazear.CartModel.fit_pairs(gazes[:50], sides[:50], subset), tmp_path / "m")
    model = gazear.load_model(tmp_path / "m")
    assert [model.right_probability(each) > 0.5 for each in gazes[50:]] == sides[50:] and 25 < sum(sides) < 55
    assert {node.feature + 1 for node in model.nodes if node.below >= 0} <= set(SUBSETS[subset])
    assert model.rules().startswith("if ")


def test_a_pair_times_out_after_five_seconds():
    task = gazear.PairTask({"animals": [("cat", "car")]})
    for _ in range(6):
        task.key(100)
    assert [task.tick(now_ms).state for now_ms in (5099, 5100, 7100)] == ["pair", "cross", "done"]


def test_pictures_are_equally_high_at_the_far_sides():
    (left, _, wide, high), (right, _, narrow, as_high) = gazear.picture_boxes(2, 1, 16 / 9)
    assert (left, wide, narrow, right + narrow, high) == pytest.approx((0, 0.27, 0.135, 1, as_high))


def test_a_live_choice_follows_the_eyes_and_ends_on_time():
    items = gaze_script((3, A), (1, A), (0.4, WALL), (3, B), (4, A))
    items.insert(375, lambda engine: engine.compare(PAIR, gazear.ChoiceModel(), round(4.4 * S)))
    choices = [event for event in play(items).events if event.type == "choice"]
    assert [choices[0].object.name, choices[-1].object.name] == ["a", "b"] and 0.5 < choices[-1].confidence < 0.9
    assert [event.final for event in choices].index(True) == len(choices) - 1 and len(choices) < 12
    assert choices[-1].timestamp_ns / S == pytest.approx(7.4, abs=0.1)


def test_asking_and_deciding_while_it_runs():
    wall = gazear.Gallery([exhibit("a", 1, (-300, 0, 1500)), exhibit("b", 2, (350, 0, 1500))])
    app = gazear.App(Stage(lambda t: Moment(wall, target_mm=wall.exhibits[1].centre_mm), 600), wall.catalog())
    with pytest.raises(gazear.InputError, match="no object 'c'"):
        app.compare(["a", "c"])
    with app:
        app.compare(["a", "b"])
        eventually(lambda: app.choice().object)
        decision = app.decide()
        assert decision.final and decision.object.name == "b" and app.choice() is None


def test_a_comparison_in_which_nothing_was_looked_at_prefers_nothing():
    app = gazear.App(gazear.Simulator(seconds=1))
    app.compare(["quarry", "monsoon"], seconds=0.5)
    (event,) = events_of(app, "choice")
    assert event.final and event.object is None and event.confidence == 0.5
