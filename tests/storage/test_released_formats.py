"""Files in each released format must open, whole, for ever. Never write them again."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import demarcate as dm

FOLDER = Path(__file__).parent / "format_1"
STORED = json.loads((FOLDER / "scores.json").read_text())


@pytest.mark.parametrize("name", STORED["scores"])
def test_format_1_scores_as_it_did(name):
    model, expected = dm.load(FOLDER / f"{name}.dmc"), STORED["scores"][name]
    scores = model.score_table(STORED["rows"])
    assert scores["predicted"].to_list() == expected["predicted"]
    assert_allclose(scores[:, 1:-1], expected["values"], rtol=1e-10)
    assert model.summary().to_dict()["rows"] == 60
