"""Fixation tables, and the commands that work on them."""

import gzip
import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gazear
from gazear.relevance.evaluation.methods import PRIOR, best_threshold, gaze_intensity
from gazear.relevance.evaluation.protocol import evaluate
from gazear.relevance.evaluation.splits import by_group, by_people_and_objects
from gazear.relevance.features import GROUPS, session_features
from gazear.relevance.fixation_table import Row, Trial, read_trials
from support import MS, WALL, A, B, S, cli, gaze_script, play, rows, session

HEADER = "participant,trial,object,onset_ms,duration_ms,x,y,pupil,label,note\n"


def table_text(people=8, trials=12, objects="ab", telling=True, seed=0):
    """Viewers end on what they pick, and hold their eyes stiller on it."""
    random, lines = np.random.default_rng(seed), []
    for person, trial in np.ndindex(people, trials):
        picked, onset_ms = random.choice(list(objects)), 0
        for name in [*random.permutation(list(objects) * 2), picked if telling else objects[0]]:
            steady = telling and name == picked
            for _ in range(1 if steady else 2):
                duration_ms, x = (
                    round(random.gamma(12, 40 if steady else 20)),
                    300 * objects.index(name) + random.normal(0, 20),
                )
                lines.append(
                    f"p{person},{trial},{name},{onset_ms},{duration_ms},{x:.1f},50,3.5,{int(name == picked)},=1+1\n"
                )
                onset_ms += duration_ms + 30
        lines.append(f"p{person},{trial},,{onset_ms},100,,,,,\n")
    return HEADER + "".join(lines)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    (path := tmp_path_factory.mktemp("table") / "fixations.csv.gz").write_bytes(gzip.compress(table_text().encode()))
    return path


@cache
def model_of(table, kind):
    if kind in ("choice", "cart"):
        return {"choice": gazear.ChoiceModel, "cart": gazear.CartModel}[kind].fit(gazear.read_viewings(table))
    return gazear.train(gazear.read_sessions(table), kind).model


def trial_of(looks):
    starts_ms = np.cumsum([0, *(duration + gap for _, duration, gap, _ in looks)]).tolist()
    fixations = [
        gazear.Fixation(start * MS, (start + look[1]) * MS, look[3], 0, 3)
        for start, look in zip(starts_ms, looks, strict=False)
    ]
    return Trial(
        "p",
        "t",
        rows=[Row(n, look[0], fixation, None) for n, (look, fixation) in enumerate(zip(looks, fixations, strict=True))],
    )


looks = st.lists(
    st.tuples(st.sampled_from(["a", "b", ""]), st.integers(0, 2000), st.integers(0, 300), st.floats(0, 400)),
    min_size=1,
    max_size=15,
)


@pytest.mark.parametrize("kind", ["auto", "gp", "svm", "dwell"])
@given(looks, looks)
def test_cutting_off_the_future_changes_no_earlier_probability(table, kind, past, future):
    short, long = (
        [model_of(table, kind).probability(each) for _, each in trial_of(part).states()]
        for part in (past, past + future)
    )
    assert short == long[: len(short)] and all(0 <= chance <= 1 for chance in long)


@pytest.mark.parametrize("kind", ["choice", "cart"])
@given(looks, looks, st.floats(0, 1))
def test_nor_any_earlier_choice(table, kind, past, future, share):
    at_ns = round(trial_of(past).rows[-1].fixation.end_ns * share)
    short, long = (model_of(table, kind).preferences(trial_of(part).viewing(at_ns)) for part in (past, past + future))
    assert short == long


@given(st.integers(1, 700))
def test_nor_any_live_score(table, cut):
    items = gaze_script((1.6, A), (1.2, B), (0.4, WALL), (2.4, A))
    short, long = (
        [
            event.probability
            for event in play(part, model=model_of(table, "auto"), delay_s=0).events
            if event.type == "dwell_progress"
        ]
        for part in (items[:cut], items)
    )
    assert short == long[: len(short)]


@given(looks)
def test_names_are_never_features(past):
    renamed = [({"a": "b", "b": "z"}.get(name, ""), *rest) for name, *rest in past]
    ours, theirs = ([session_features(each) for each in trial_of(part).sessions()] for part in (past, renamed))
    assert np.array_equal(ours, theirs, equal_nan=True) and all(len(each) == sum(GROUPS.values()) for each in ours)


def test_a_row_that_overlaps_the_next_tells_nothing_of_the_future():
    short, long = (trial_of([("a", ms, 300 - ms, 0), ("b", 100, 0, 0)]).sessions()[1] for ms in (500, 9000))
    assert short == long


def test_no_object_is_chosen_before_any_was_seen(table):
    assert all(
        model_of(table, kind).preferences(trial_of([("a", 9, 0, 0)]).viewing(0)) == {} for kind in ("choice", "cart")
    )


def test_a_table_of_what_the_engine_saw_gives_the_engines_history():
    live = [
        event.session for event in play(gaze_script((1, A), (2, B), (1, A), (1, B))).events if event.type == "dwell_end"
    ]
    as_rows = [Row(0, each.object.name, gazear.Fixation(each.start_ns, each.end_ns, 0, 0, 4.0), None) for each in live]
    assert [each.context for each in Trial("p", "t", rows=as_rows).sessions()] == [each.context for each in live]
    assert live[3].context.rivals_s == pytest.approx((2,), abs=0.05) and live[
        3
    ].context.earlier_visits == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,1,a,50,10,,,,1", "line 3: onset_ms runs backwards"),
        ("1,1,a,500,-1,,,,1", "line 3.*cannot be negative"),
        ("1,1,a,500,10,,,,2", "line 3: the label is 2"),
        ("1,,a,500,10,,,,1", "line 3: participant and trial"),
    ],
)
def test_a_bad_table_is_explained(tmp_path, row, message):
    (tmp_path / "t.csv").write_text(f"{HEADER}1,1,a,100,10,,,,TRUE\n{row}\n")
    with pytest.raises(gazear.InputError, match=message):
        read_trials(tmp_path / "t.csv")


def test_train_and_predict_carry_columns_and_ignore_labels(table, tmp_path):
    cli("train", table, "--model", tmp_path / "m")
    (unseen := tmp_path / "unseen.csv").write_text(table_text(seed=1))
    (spoilt := tmp_path / "spoilt.csv").write_text(table_text(seed=1).replace(",1,=", ",what,="))
    cli("predict", unseen, "--model", tmp_path / "m", "--out", tmp_path / "out.csv", "--explain")
    cli("predict", spoilt, "--model", tmp_path / "m", "--out", tmp_path / "out.csv")
    first, second = rows(tmp_path / "out-1.csv"), rows(tmp_path / "out.csv")
    assert [row["probability"] for row in first] == [row["probability"] for row in second]
    assert [bool(row["probability"]) for row in first] == [bool(row["object"]) for row in rows(unseen)]
    assert first[0]["note"] == "'=1+1" and "fixations" in first[0]["reasons"]
    assert np.mean([round(float(row["probability"])) == int(row["label"]) for row in first if row["object"]]) > 0.85
    assert "one of the inputs" in cli("predict", unseen, "--model", tmp_path / "m", "--out", unseen, status=2).stderr
    assert "not of choice" in cli("choose", unseen, "--model", tmp_path / "m", "--out", tmp_path / "c", status=2).stderr


@pytest.mark.parametrize("kind", ["choice", "cart"])
def test_train_and_choose(table, tmp_path, kind):
    shown = cli("train", table, "--model", tmp_path / "m", "--kind", kind).stdout
    assert ("else:" in shown) == (kind == "cart")
    (unseen := tmp_path / "unseen.csv").write_text(table_text(seed=1))
    cli("choose", unseen, "--model", tmp_path / "m", "--out", tmp_path / "out.csv")
    picked = {(row["participant"], row["trial"], row["object"]) for row in rows(unseen) if row["label"] == "1"}
    assert {(row["participant"], row["trial"], row["object"]) for row in rows(tmp_path / "out.csv")} == picked


def test_one_class_leaves_the_working_model(table, tmp_path):
    gazear.save_model(gazear.DwellModel(), tmp_path / "m")
    (tmp_path / "t.csv").write_text(table_text().replace(",1,=", ",0,="))
    for kind in ("auto", "choice", "cart"):
        assert (
            "needs at least"
            in cli("train", tmp_path / "t.csv", "--model", tmp_path / "m", "--kind", kind, status=2).stderr
        )
    assert gazear.load_model(tmp_path / "m") == gazear.DwellModel()


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    (path := tmp_path / "<b>.csv").write_text(table_text(trials=4))
    shown = cli("evaluate", path, "--out", tmp_path / "r.html").stdout
    page = (tmp_path / "r.html").read_text()
    assert "people held out" in shown and "'auto' beats" in shown and "Suggested" in shown
    assert page.count("<svg") == 3 and "&lt;b&gt;" in page and "<b>" not in page and "src=" not in page


def test_labels_that_gaze_does_not_show_are_not_predicted(tmp_path):
    (tmp_path / "t.csv").write_text(table_text(trials=6, objects="abc", telling=False))
    result = evaluate(gazear.read_sessions(tmp_path / "t.csv"))
    assert result.auc("auto") == pytest.approx(0.5, abs=0.08) and result.auc(PRIOR) == pytest.approx(0.5, abs=0.08)
    assert "'auto' does not beat" in result.verdict()[0]


@given(st.integers(0, 99))
def test_splits_share_no_person_or_object(seed):
    random = np.random.default_rng(seed)
    people, objects = random.integers(9, size=(2, 200))
    for training, test in by_group(people.tolist(), 5, random):
        assert len(test) and not set(people[training]) & set(people[test])
    tested = []
    for training, test in by_people_and_objects(people.tolist(), objects.tolist(), random):
        assert not set(people[training]) & set(people[test]) and not set(objects[training]) & set(objects[test])
        tested += test.tolist()
    assert sorted(tested) == list(range(200))


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1))
def test_the_line_search_finds_the_best_threshold(pairs):
    values, labels = (np.array(each) for each in zip(*pairs, strict=True))
    best = max(((values >= cut) == labels).sum() for cut in [*values, math.inf])
    assert ((values >= best_threshold(values, labels)) == labels).sum() == best


def test_gaze_intensity_is_the_share_of_the_last_three_seconds():
    spans = {("", "", "a"): [(0, 3 * S), (4 * S, 9 * S), (20 * S, 21 * S)]}
    assert gaze_intensity(session(1, start_ns=4 * S), spans) == pytest.approx(2 / 3)


def test_auto_beats_cumulative_dwell_on_people_it_has_not_seen(data):
    from sklearn.metrics import roc_auc_score

    sessions = gazear.read_sessions(data / "labelled/krajbich2010/fixations.csv.gz")
    training, test = ([each for each in sessions if (int(each.wearer) % 3 == 2) == held] for held in (False, True))
    model = gazear.train(training).model
    ours, prior = (
        roc_auc_score([each.label for each in test], [m.probability(each) for each in test])
        for m in (model, gazear.DwellModel())
    )
    assert ours > prior + 0.03
