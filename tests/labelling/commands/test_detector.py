"""A promised recall, a shipped model on a new day's folder, and counts by folder."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from skactive import load
from tests.labelling.running import rows, write_labels

LABELS = "photos --labels labels.csv"
DETECTOR = "--background sound --recall 0.9"


def state(path):
    return Path(path).stem.rstrip("0123456789")


def make_parts(folder, n_by_site, seed):
    """Cracked parts are a little darker, so the two classes overlap."""
    rng = np.random.default_rng(seed)
    paths = []
    for site, counts in n_by_site.items():
        Path(folder, site).mkdir(parents=True)
        for name, count in zip(("sound", "cracked"), counts, strict=True):
            for number in range(count):
                level = rng.normal(140 if name == "sound" else 100, 22)
                pixels = rng.normal(level, 12, (16, 16, 3)).clip(0, 255).astype(np.uint8)
                paths.append(f"{site}/{name}{number}.png")
                Image.fromarray(pixels).save(f"{folder}/{paths[-1]}")
    return paths


@pytest.fixture
def paths():
    paths = make_parts("photos", {"a": (260, 100)}, seed=0)
    write_labels("labels.csv", paths[::2], state)
    return paths


def fill_in(file):
    table = rows(file)
    lines = [",".join((row | {"label": state(row["path"])}).values()) for row in table]
    Path(file).write_text("\n".join([",".join(table[0]), *lines]))


def caught(file):
    return np.mean([r["predicted"] != "sound" for r in rows(file) if state(r["path"]) != "sound"])


def test_the_threshold_catches_new_defects_and_is_shipped(skactive, paths):
    new = make_parts("new", {"a": (20, 150)}, seed=1)
    skactive(f"train {LABELS} -o plain.skactive")
    said = skactive(f"train {LABELS} -o m.skactive {DETECTOR}").out
    assert "on average 90.0% or more of new images that are not sound" in said
    assert "rests on 50 labelled images" in said
    assert "False alarms: " in said
    skactive("predict new --model plain.skactive -o plain.csv")
    skactive("predict new --model m.skactive -o new.csv")
    assert caught("plain.csv") < 0.75
    assert 0.82 < caught("new.csv") < 1

    skactive(f"predict {LABELS} -o direct.csv {DETECTOR}")
    skactive(f"predict photos --model m.skactive -o shipped.csv {DETECTOR}")
    assert [r["predicted"] for r in rows("direct.csv")] == [
        r["predicted"] for r in rows("shipped.csv")
    ]

    skactive(f"train {LABELS} -o m.onnx {DETECTOR}")
    session = onnxruntime.InferenceSession("m.onnx")
    about = session.get_modelmeta().custom_metadata_map
    images = np.stack([Image.open(f"new/{path}") for path in new])
    columns = session.run(None, {"images": images})[0].argmax(axis=1)
    assert (about["background"], about["recall"]) == ("sound", "0.9")
    assert (
        np.array(json.loads(about["classes"]))[columns] == load("m.skactive").predict(images)
    ).all()


def test_an_audit_shows_up_labels_that_are_too_easy(skactive, paths):
    cracked = sorted(paths[260:], key=lambda path: np.mean(Image.open(f"photos/{path}")))
    write_labels("labels.csv", paths[:130] + cracked[:30], state)
    skactive(f"predict {LABELS} -o alone.csv {DETECTOR}")
    skactive(f"audit {LABELS} -n 150 -o audit.csv")
    fill_in("audit.csv")
    said = skactive(f"predict {LABELS} --audit audit.csv -o audited.csv {DETECTOR}").out
    assert "labelled or audited" in said
    assert caught("alone.csv") < 0.8
    assert caught("audited.csv") > 0.87


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--background sound --recall 0.99", "needs 99 labelled images that are not 'sound'"),
        ("--background sound --recall 0.99", "count as 48 since some are near-copies. Label 51"),
        ("--background good", "The classes are: cracked, sound"),
        ("--recall 0.9", "needs --background"),
        ("--background sound --recall 95", "above 0 and below 1"),
    ],
)
def test_a_promise_that_cannot_be_made_is_refused(skactive, paths, flags, cause):
    assert cause in skactive(f"train {LABELS} -o m.skactive {flags}", 1).err


def test_a_shipped_model_is_checked_on_a_new_day_and_counts_each_site(skactive, paths):
    sites = {"clean": (150, 0), "worn": (30, 120)}
    make_parts("new", sites, seed=2)
    skactive(f"train {LABELS} -o m.skactive {DETECTOR}")
    stored = Path("m.skactive").read_bytes()
    shipped = "new --model m.skactive"
    skactive(f"predict {shipped} -o guesses.csv")
    skactive(f"audit {shipped} -n 120 -o audit.csv")
    fill_in("audit.csv")
    said = skactive(f"report {shipped} --audit audit.csv --by-folder -o r.json").out
    report = json.loads(Path("r.json").read_text())
    accuracy = np.mean([row["predicted"] == state(row["path"]) for row in rows("guesses.csv")])
    assert report["accuracy"]["low"] <= accuracy <= report["accuracy"]["high"]
    found = report["detection"]["caught"]
    assert found["low"] <= caught("guesses.csv") <= found["high"]
    assert "Caught, of all that is not sound" in said
    for site, (_, n_cracked) in sites.items():
        count = report["folders"][site]["classes"]["cracked"]["count"]
        assert count["low"] <= n_cracked <= count["high"] < count["low"] + 45
    raw = sum(r["predicted"] == "cracked" for r in rows("guesses.csv") if "clean" in r["path"])
    assert report["folders"]["clean"]["classes"]["cracked"]["count"]["estimate"] < raw / 2

    skactive(f"report {shipped} --audit audit.csv --by-folder -o r.html")
    assert all(words in Path("r.html").read_text() for words in ("False alarms", "worn"))
    skactive(f"query {shipped} -n 10 -o first.csv")
    guess_of = {row["path"]: row["predicted"] for row in rows("guesses.csv")}
    assert all(row["predicted"] == guess_of[row["path"]] for row in rows("first.csv"))
    fill_in("first.csv")
    skactive(f"query {shipped} --labels first.csv --find cracked -n 10 -o second.csv")
    assert not {r["path"] for r in rows("first.csv")} & {r["path"] for r in rows("second.csv")}
    assert Path("m.skactive").read_bytes() == stored

    assert "leave out --labels" in skactive(f"audit {shipped} --labels first.csv -o a.csv", 1).err
    other = skactive(f"predict {shipped} --background sound --recall 0.8 -o a.csv", 1).err
    assert "threshold is set when it is trained" in other


def test_a_report_sets_the_threshold_that_training_would(skactive, paths):
    skactive(f"audit {LABELS} -n 100 -o audit.csv")
    fill_in("audit.csv")
    said = skactive(f"report {LABELS} --audit audit.csv -o r.json --by-folder 2 {DETECTOR}").out
    trained = skactive(f"train {LABELS} --audit audit.csv -o m.skactive {DETECTOR}").out
    assert trained.splitlines()[-2] in said
    report = json.loads(Path("r.json").read_text())
    assert report["detection"]["caught"]["estimate"] >= 0.88
    counts = report["folders"]["a"]["classes"]
    assert sum(each["count"]["estimate"] for each in counts.values()) == pytest.approx(360)
