import pytest

from lensflow.system.label_suggestions import suggest_label

LABELS = ["apple", "bus", "car", "cat", "person", "traffic_light"]


@pytest.mark.parametrize(
    ("wrong", "meant"),
    [
        ("People", "person"),
        ("vehicles", "car"),
        ("buses", "bus"),
        ("trafic light", "traffic_light"),
    ],
)
def test_the_label_that_was_meant_is_suggested(wrong, meant):
    assert suggest_label(wrong, LABELS) == f"Did you mean '{meant}'?"


def test_a_word_that_is_only_a_little_alike_is_not():
    assert suggest_label("people", ["apple", "face"]) == "Choose from: apple, face."
