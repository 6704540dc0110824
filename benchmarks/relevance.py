"""Relevance, choice and fixations on real labelled gaze, and what training and prediction cost.

usage: python benchmarks/relevance.py FOLDER_OF_LABELLED_SETS [--tuning] [--only PART ...]

Test people are those whose number leaves 2 when divided by 3. With --tuning they are left out altogether,
and a third of the others stand in for them: choose features and settings that way.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import argparse
import csv
import gzip
import math
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from sklearn.metrics import cohen_kappa_score, roc_auc_score

import gazear
from gazear.attention.fixations import FixationDetector
from gazear.relevance.evaluation.result import calibration
from gazear.relevance.evaluation.splits import by_people_and_objects
from gazear.relevance.features import session_features
from gazear.relevance.fixation_table import read_trials
from gazear.relevance.predictor import predict_all
from tables import show

SETS = ("thomas2021", "krajbich2010", "molter2022")
MS = 1_000_000


def rows(path):
    with gzip.open(path, "rt", newline="") as file:
        yield from csv.DictReader(file)


class LabelledSet:
    def __init__(self, folder, tuning):
        about = {(row["participant"], row["trial"]): row for row in rows(folder / "trials.csv.gz")}
        sessions = [
            each
            for each in gazear.read_sessions(folder / "fixations.csv.gz")
            if not tuning or int(each.wearer) % 3 != 2
        ]
        self.training, self.test = (
            [each for each in sessions if (int(each.wearer) // 3**tuning % 3 == 2) == held] for held in (False, True)
        )
        self.labels = np.array([each.label for each in self.test])
        self.sizes = np.array([about[each.wearer, each.viewing]["n_objects"] for each in self.test])
        self.early = np.array(
            [float(about[each.wearer, each.viewing]["end_ms"]) - each.end_ns / MS >= 1000 for each in self.test]
        )

    def predict(self, model):
        return np.array(list(predict_all(model, self.test)))

    def aucs(self, scores):
        """Over all visits, and over those that end 1 s or more before the response; averaged over set sizes."""
        parts = [[keep & (self.sizes == size) for size in set(self.sizes)] for keep in (True, self.early)]
        return np.array([np.mean([roc_auc_score(self.labels[part], scores[part]) for part in each]) for each in parts])


def pair(aucs):
    return " / ".join(f"{auc:.3f}" for auc in aucs)


def relevance(folder, tuning):
    full, few = [], []
    for name in SETS:
        data, random = LabelledSet(folder / name, tuning), np.random.default_rng(0)
        prior, auto, gp = (
            data.predict(model)
            for model in (gazear.DwellModel(), *(gazear.train(data.training, kind).model for kind in ("auto", "gp")))
        )
        full.append(
            (
                name,
                *(pair(data.aucs(scores)) for scores in (prior, gp, auto)),
                f"{calibration(auto, data.labels)[1]:.3f}",
            )
        )
        gains, features = [], np.array([session_features(each) for each in data.test])
        for count in (10, 47, 200, 1000):
            draws = (
                [data.training[index] for index in random.permutation(len(data.training))[:count]] for _ in range(40)
            )
            models = [gazear.train(draw).model for draw in draws if len({each.label for each in draw}) == 2]
            auc = np.mean([data.aucs(model.scorer.logits(features))[0] for model in models])
            gains.append(f"{auc - data.aucs(prior)[0]:+.3f}")
        few.append((name, *gains))
    show("AUC over all / early visits", ["set", "cumulative dwell", "gp", "auto", "auto's calibration error"], full)
    show(
        "auto's AUC less cumulative dwell's, by training sessions (40 draws)", ["set", "10", "47", "200", "1,000"], few
    )


def documents(folder, tuning):
    shown = {(row["participant"], row["trial"]): row["document"] for row in rows(folder / "gazere_grel/trials.csv.gz")}
    sessions = gazear.read_sessions(folder / "gazere_grel/fixations.csv.gz")
    people = sorted({each.wearer for each in sessions})
    sessions, aucs = [each for each in sessions if not tuning or people.index(each.wearer) % 3 != 2], []
    for seed in range(5):
        groups = [each.wearer for each in sessions], [shown[each.wearer, each.viewing] for each in sessions]
        for split in by_people_and_objects(*groups, np.random.default_rng(seed)):
            training, test = ([sessions[index] for index in part] for part in split)
            if len(set(labels := [each.label for each in test])) == 2:
                models = gazear.DwellModel(), gazear.train(training).model
                aucs.append([roc_auc_score(labels, list(predict_all(model, test))) for model in models])
    show(
        "gazere_grel: 5 folds of people × 4 of documents, drawn 5 times",
        ["cumulative dwell", "auto"],
        [[f"{auc:.3f}" for auc in np.mean(aucs, 0)]],
    )


def choice(folder, tuning):
    found = []
    for name, kind in (
        ("krajbich2010", gazear.ChoiceModel),
        ("krajbich2010", gazear.CartModel),
        ("thomas2021", gazear.ChoiceModel),
    ):
        truth = {(row["participant"], row["trial"]): row["choice"] for row in rows(folder / name / "trials.csv.gz")}
        trials = [
            each
            for each in read_trials(folder / name / "fixations.csv.gz")
            if not tuning or int(each.participant) % 3 != 2
        ]
        right = []
        for fold in range(5):
            training = [each.viewing() for each in trials if int(each.participant) % 5 != fold]
            at_end = kind.fit(training)
            early = kind.fit(training, at_ms=960) if kind is gazear.CartModel else at_end
            for trial in (each for each in trials if int(each.participant) % 5 == fold):
                shares = (
                    at_end.preferences(trial.viewing()),
                    early.preferences(trial.viewing(960 * MS)),
                    {trial.rows[-1].name: 1},
                )
                right.append(
                    [max(each, key=each.get, default="") == truth[trial.participant, trial.trial] for each in shares]
                )
        found.append((name, kind.__name__, *(f"{100 * share:.1f}" for share in np.mean(right, 0))))
    show("Choices right, %, in five folds by person", ["set", "model", "at the end", "at 960 ms", "last seen"], found)


def fixations(folder, tuning):
    """The coders of Andersson et al. (2017) against the live detector, on their recordings of images."""
    about = {
        row["recording"]: row
        for row in rows(folder / "andersson2017/recordings.csv.gz")
        if row["kind"].startswith("im")
    }
    names, verdicts = sorted(about)[:: 2 if tuning else 1], {500: [], 200: [], 50: []}
    for name, own in groupby(rows(folder / "andersson2017/samples.csv.gz"), lambda row: row["recording"]):
        if name not in names:
            continue
        screen, samples = about[name], list(own)
        deg_per_px = math.degrees(float(screen["width_m"]) / float(screen["width_px"]) / float(screen["distance_m"]))
        times_ns = np.arange(len(samples)) * round(float(screen["median_dt_ms"]) * MS)
        for hz, pooled in verdicts.items():
            kept = np.unique(np.searchsorted(times_ns, np.arange(0, times_ns[-1], 1000 * MS // hz))).tolist()
            detector, ended = FixationDetector(gazear.Settings().fixation_radius_deg), []
            for index in kept:
                x, y = (float(samples[index][axis] or 0) for axis in "xy")
                if x or y:
                    ended.append(detector.add(int(times_ns[index]), x * deg_per_px, y * deg_per_px))
            inside = np.zeros(len(samples), bool)
            for each in filter(None, [*ended, detector.current]):
                inside |= (times_ns >= each.start_ns) & (times_ns <= each.end_ns)
            pooled += [
                (inside[index], *(samples[index][coder] == "1" for coder in ("coder_RA", "coder_MN"))) for index in kept
            ]
    table = [
        (hz, *(f"{cohen_kappa_score(*np.array(each).T[[a, b]]):.3f}" for a, b in ((0, 1), (0, 2), (1, 2))))
        for hz, each in verdicts.items()
    ]
    show("Fixation kappa", ["Hz, at most", "with coder RA", "with coder MN", "between them"], table)


def cost(folder, tuning):
    sessions = gazear.read_sessions(folder / "gazere_grel/fixations.csv.gz")
    sessions, table = [each.until(each.start_ns + 10_000 * MS) for each in sessions], []
    for kind in ("auto", "gp"):
        started = time.perf_counter()
        model = [gazear.train(sessions[first : first + 47], kind).model for first in range(0, 235, 47)][-1]
        trained = time.perf_counter()
        for session in sessions:
            model.probability(replace(session))
        table.append((kind, (trained - started) * 200, (time.perf_counter() - trained) * 1000 / len(sessions)))
    show("On sessions of 10 s, ms", ["model", "training on 47", "one prediction"], table)
    path = folder / "molter2022/fixations.csv.gz"
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        training = subprocess.Popen([sys.executable, "-m", "gazear", "train", path, "--model", Path(scratch, "m")])
        peak_mb = os.wait4(training.pid, 0)[2].ru_maxrss >> 10
    show(
        "gazear train on all of molter2022, start-up and reading included",
        ["s", "peak MB"],
        [(time.perf_counter() - started, peak_mb)],
    )


def main():
    parts = {part.__name__: part for part in (cost, relevance, documents, choice, fixations)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--only", nargs="*", default=parts, choices=parts)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.folder, arguments.tuning)


if __name__ == "__main__":
    main()
