from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazear
from gazear.attention.fixations import FixationDetector
from support import BOXES, MS, PX_PER_DEG, WALL, A, B, Boxes, S, gaze_script, play, spans

stretches = st.lists(
    st.tuples(st.sampled_from([0.04, 0.12, 0.28, 0.4, 0.8, 1.6]), st.sampled_from([A, A, B, WALL, None, "gap"])),
    max_size=14,
)


def ended(output):
    return [event.session for event in output.events if event.type == "dwell_end"]


def beside_a(degrees):
    return 500 + degrees * PX_PER_DEG, 500


@pytest.mark.parametrize("interruption", [(0.4, None), (0.24, WALL), (0.24, B), (0.4, "gap")])
def test_a_session_survives_an_interruption_without_counting_it(interruption):
    (session,) = ended(play(gaze_script((1, A), interruption, (1, A))))
    assert session.duration_s == pytest.approx(2 + interruption[0], abs=0.02)
    assert session.dwell_s == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize(("place", "reason"), [(WALL, "looked_away"), (None, "gaze_lost"), ("gap", "data_gap")])
def test_a_long_interruption_ends_it_at_the_last_sample_with_a_reason(place, reason):
    output = play(gaze_script((1, A), (2, place), (1, A)))
    assert spans(output.events) == [("a", 0, 1), ("a", 3, 4)]
    assert [session.end_reason for session in ended(output)] == [reason, "source_ended"]


def test_silence_closes_a_session_by_ticks_alone():
    events = play([*gaze_script((1, A)), gazear.Tick(3 * S), gazear.Tick(5 * S)]).events
    assert [event.session.end_reason for event in events if event.type == "dwell_end"] == ["data_gap"]
    assert {"gaze_stalled", "video_stalled"} <= {event.code for event in events if event.type == "status"}


def test_gaze_is_not_mapped_onto_a_frozen_view():
    items = [item for item in gaze_script((5, A)) if isinstance(item, gazear.GazeSample) or item.timestamp_ns < S]
    (session,) = ended(play(items))
    assert session.end_reason == "object_lost" and session.duration_s < 1.1


def test_a_passing_glance_starts_nothing():
    assert not play(gaze_script((0.4, WALL), (0.12, A), (0.4, WALL))).events


def test_a_look_just_long_enough_is_found_behind_the_end_of_the_last():
    assert spans(play(gaze_script((1, A), (0.24, B), (1, WALL))).events) == [("a", 0, 1), ("b", 1, 1.2)]


def test_the_margin_admits_and_hysteresis_holds():
    assert not ended(play(gaze_script((1, beside_a(2)))))
    output = play(gaze_script((1, beside_a(1.2)), (1, beside_a(2.2)), (1, beside_a(2.8))))
    assert spans(output.events) == [("a", 0, 2)]
    assert 1 < output.gaze[0].hit.u < 1.3 and output.gaze[150].hit is None


def test_the_nearest_wins_then_the_smallest():
    boxes = {"wall": (0, 0, 1000, 700), "a": BOXES["a"], "next": (520, 400, 600, 600)}
    assert play(gaze_script((0.2, A)), Boxes(lambda t: boxes)).gaze[5].hit.name == "a"
    del boxes["wall"]
    names = [play(gaze_script((0.2, (x, 500))), Boxes(lambda t: boxes)).gaze[5].hit.name for x in (508, 512)]
    assert names == ["a", "next"]


def test_a_detail_takes_the_session_from_its_wall_and_gives_it_back():
    tracker = Boxes(lambda t: {"wall": (0, 0, 1000, 1000), "a": BOXES["a"]})
    events = play(gaze_script((1, WALL), (1, A), (1, WALL)), tracker).events
    assert spans(events) == [("wall", 0, 1), ("a", 1, 2), ("wall", 2, 3)]


def test_noise_on_the_seam_between_two_objects_does_not_flicker():
    tracker = Boxes(lambda t: {"a": BOXES["a"], "next": (500, 400, 600, 600)})
    noisy = [(0.04, (500 + x, 500)) for x in np.random.default_rng(0).normal(0, 0.4 * PX_PER_DEG, 100)]
    assert spans(play(gaze_script((0.4, A), *noisy), tracker).events) == [("a", 0, pytest.approx(4.4, abs=0.1))]


def test_an_object_recognised_late_is_credited_up_to_a_second():
    output = play(gaze_script((3, A)), Boxes(lambda t: BOXES if t >= 1.6 else {}))
    start = output.events[0]
    assert start.session.start_ns / S == pytest.approx(0.6, abs=0.05) and start.timestamp_ns > 1.5 * S
    assert [bool(output.gaze[index].hit) for index in (50, 65, 150)] == [False, True, True]


def test_an_object_that_returns_within_a_second_heals_its_session():
    (session,) = ended(play(gaze_script((3, A)), Boxes(lambda t: {} if 1 < t < 1.8 else BOXES)))
    assert session.dwell_s == pytest.approx(3, abs=0.02)


def test_a_doubted_object_starts_no_session_until_it_is_confirmed():
    assert not play(gaze_script((2, A)), Boxes(doubted=lambda t: True)).events
    assert spans(play(gaze_script((2, A)), Boxes(doubted=lambda t: t < 1)).events) == [("a", 0, 2)]


def test_history_adds_up_fades_and_resets():
    looks = gaze_script((2, A), (1, WALL), (1, A), (120, "gap"), (1, A), (1, WALL), (1, A))
    looks.insert(-130, lambda engine: engine.close(gazear.EndReason.NEW_WEARER))
    earlier = [session.context.earlier_dwell_s for session in ended(play(looks))]
    assert earlier == pytest.approx([0, 2, 1.5, 0], abs=0.05)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e30])
def test_absurd_gaze_counts_as_lost(value):
    output = play(gaze_script((1, A), (0.2, (value, 500)), (1, A)))
    assert len(ended(output)) == 1 and output.gaze[110].sample.x_px is None


@pytest.mark.parametrize("hz", [30, 50, 200])
def test_fixations_are_the_same_at_any_rate(hz):
    random, detector, found = np.random.default_rng(hz), FixationDetector(1.0), []
    for count in range(2 * hz):
        x = 3 * (count * 2 // hz) + random.normal(0, 0.15) + (5 if count == hz // 4 else 0)
        found.append(detector.add(count * S // hz, x, random.normal(0, 0.15)))
    fixations = [*filter(None, found), detector.current]
    assert [each.x_deg for each in fixations] == pytest.approx([0, 3, 6, 9], abs=0.15)
    assert all(each.end_ns - each.start_ns > 400 * MS for each in fixations)


@given(stretches)
def test_events_and_sessions_are_well_formed(script):
    items = gaze_script(*script)
    output = play(items)
    assert [each.sample for each in output.gaze] == [item for item in items if isinstance(item, gazear.GazeSample)]
    open_id = None
    for event in (event for event in output.events if isinstance(event, gazear.DwellEvent)):
        assert (open_id is None) if event.type == "dwell_start" else (open_id == event.session.id)
        assert event.session.end_ns <= event.timestamp_ns
        open_id = None if event.type == "dwell_end" else event.session.id
    assert open_id is None
    assert all(a.end_ns < b.start_ns for a, b in pairwise(ended(output)))
    for session in ended(output):
        on = [each for each in output.gaze if each.hit and session.start_ns <= each.sample[0] <= session.end_ns]
        assert 200 * MS <= session.dwell_ns <= len(on) * 10 * MS + 110 * MS * len(script)
        assert all(session.start_ns <= each.start_ns <= each.end_ns <= session.end_ns for each in session.fixations)


@given(stretches, st.integers(-700, 700))
def test_unequal_delays_change_no_dwell_event(script, video_delay_ms):
    def dwell_events(items):
        return [event.to_dict() for event in play(items).events if event.object]

    items = gaze_script(*script)
    arrivals = sorted(items, key=lambda item: item.timestamp_ns + isinstance(item, gazear.Frame) * video_delay_ms * MS)
    assert dwell_events(arrivals) == dwell_events(items)


def test_data_that_comes_too_late_is_counted():
    items = gaze_script((2, A))
    (status,) = [event for event in play([*items, items[0], items[1]]).events if event.type == "status"]
    assert status.code == "data_late" and "1 gaze samples and 1 frames" in status.message
