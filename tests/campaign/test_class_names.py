"""A model can start from the names of its classes, however they are written."""

import pyarrow as pa
import pytest

from gbald.campaign import Campaign

TOPICS = ["card arrival", "paypal", "atm fee"]
POOL = pa.table({"text": [f"please help with my {TOPICS[i % 3]} in week {i}" for i in range(30)]})


def start(folder, classes):
    return Campaign.create(folder / "run", POOL, classes=classes, prior_from_names=True)


def test_names_in_camel_case_match_their_words(tmp_path):
    names = ["CardArrival", "PayPal", "ATMFee"]
    assert start(tmp_path, names).export(predictions=True)["prediction"] == names * 10


def test_names_that_match_no_word_are_pointed_out_or_refused(tmp_path):
    with pytest.raises(ValueError, match="no word of the class names 'C1', 'C2'"):
        start(tmp_path, ["C1", "C2", "paypal"])
    notes = start(tmp_path, ["card", "paypal", "other"]).notes
    assert any("no word of the class names 'other'" in note for note in notes)
