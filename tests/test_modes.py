from types import SimpleNamespace

import pytest

import gazear
from support import WALL, A, B, S, gaze_script, play

LOOKS = gaze_script((2, A), (2, B), (3, WALL), (1, A))
CERTAIN = SimpleNamespace(probability=lambda session: 1)


def of(output, kind):
    return [event for event in output.events if event.type == kind]


@pytest.mark.parametrize(
    ("press_s", "name"), [(0.05, "a"), (1, "a"), (2.2, "a"), (2.5, "b"), (4.8, "b"), (5.5, None), (7.05, "a")]
)
def test_a_press_goes_to_the_session_that_prompted_it(press_s, name):
    (press,) = of(play(LOOKS, mode="manual", presses=[press_s]), "press")
    assert (press.object and press.object.name) == name and press.timestamp_ns == round(press_s * S)


def test_unpressed_sessions_are_negatives_only_in_manual_mode():
    for mode, unpressed in (("manual", False), ("automatic", None)):
        labels = [end.session.label for end in of(play(LOOKS, mode=mode, presses=[1]), "dwell_end")]
        assert labels == [True, unpressed, unpressed]


def test_a_session_that_spans_a_mode_change_is_no_negative():
    items = [*LOOKS[:100], lambda engine: engine.set_mode(gazear.Mode.MANUAL), *LOOKS[100:]]
    output = play(items)
    assert [end.session.label for end in of(output, "dwell_end")] == [None, False, False]
    assert [event.mode for event in of(output, "mode")] == ["manual"]


def test_undo_takes_back_one_press_at_a_time():
    output = play([*LOOKS, *[lambda engine: engine.undo()] * 4], mode="manual", presses=[1, 1, 3])
    assert [(undo.object.name, undo.session.label) for undo in of(output, "undo")] == [
        ("b", False),
        ("a", True),
        ("a", False),
    ]


def test_the_prior_fires_once_at_about_three_seconds():
    (event,) = of(play(gaze_script((8, A))), "relevant")
    assert event.timestamp_ns / S == pytest.approx(3.1, abs=0.1) and event.probability >= 0.6


def test_nothing_is_scored_in_manual_mode_or_before_the_delay():
    assert not of(play(LOOKS, mode="manual", model=CERTAIN), "relevant")
    times = [event.timestamp_ns / S for event in of(play(LOOKS, model=CERTAIN, delay_s=1.5), "relevant")]
    assert times == pytest.approx([1.5, 3.5], abs=0.11)


def test_the_cooldown_is_per_object():
    for cooldown_s, names in ((30, ["a", "b"]), (5, ["a", "b", "a"])):
        fired = of(play(LOOKS, model=CERTAIN, delay_s=0.5, cooldown_s=cooldown_s), "relevant")
        assert [event.object.name for event in fired] == names


@pytest.mark.parametrize("answer", [lambda session: 1 / 0, lambda session: float("nan")])
def test_a_broken_model_is_reported_once(answer):
    output = play(LOOKS, model=SimpleNamespace(probability=answer))
    assert [event.code for event in of(output, "status")] == ["model_failed"]
    assert len(of(output, "dwell_end")) == 3


def test_undo_takes_back_a_stray_press_that_is_still_undecided():
    at = next(index for index, item in enumerate(LOOKS) if item.timestamp_ns > 5.8 * S)
    items = [*LOOKS[:at], lambda engine: engine.undo(), *LOOKS[at:]]
    (undo,) = of(play(items, mode="manual", presses=[1, 5.5]), "undo")
    assert undo.session is None and undo.press_ns == 5.5 * S
