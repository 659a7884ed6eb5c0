"""Bundles and output folders of every released format must open. Add a folder; never edit one.

Each folder has invented notes, a tiny bundle per recipe that changed in that format, the entities
that each found in fp32 when it was stored, and a run of the `default` one.
"""

import csv
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from jobs import export, report
from tests.runs import run

HERE = Path(__file__).parent
FORMATS = sorted(folder.name for folder in HERE.glob("format-*"))
BUNDLES = sorted(str(folder.relative_to(HERE)) for folder in HERE.glob("format-*/bundles/*"))


def list_entities(output):
    rows = pq.read_table(output / "entities").to_pylist()
    return {f"{r['note_id']} {r['start_char']} {r['label']} {r['text']}": r["score"] for r in rows}


@pytest.mark.parametrize("name", BUNDLES)
def test_a_bundle_finds_what_it_found(name, tmp_path):
    bundle = HERE / name
    stored = bundle.parents[1]
    run(bundle, stored / "notes.csv", tmp_path / "out", "--precision", "fp32")
    expected = json.loads((stored / "found.json").read_text())[bundle.name]
    assert list_entities(tmp_path / "out") == pytest.approx(expected, abs=1e-3)


@pytest.fixture(params=FORMATS)
def stored(request, tmp_path):
    return shutil.copytree(HERE / request.param, tmp_path / "moved")


def test_a_run_is_exported_whole(stored, tmp_path):
    flags = ["--run", str(stored / "run"), "--input", str(stored / "notes.csv")]
    export.main([*flags, "--format", "omop", "--renumber", "--output", str(tmp_path / "nlp.csv")])
    with (tmp_path / "nlp.csv").open(newline="") as file:
        exported = [row["lexical_variant"] for row in csv.DictReader(file)]
    texts = pq.read_table(stored / "run/entities")["text"].to_pylist()
    assert sorted(exported) == sorted(texts) != []


def test_a_run_is_reported(stored, tmp_path):
    flags = ["--run", str(stored / "run"), "--input", str(stored / "notes.csv")]
    report.main([*flags, "--output", str(tmp_path / "report.html")])
    page = (tmp_path / "report.html").read_text()
    assert all(label in page for label in ("Problem", "Medication", "Anatomy"))
