import pytest

from lensflow.vision import captions
from support.needs import missing


@pytest.fixture(autouse=True)
def _forgetful():
    yield
    for each in (captions.lettered, captions._file_with, captions._say_once_that_no_font_serves):
        each.cache_clear()
    captions._found.clear()


@pytest.mark.parametrize("words", [("Вход", "Двор"), ("αυλή", "οδός"), ("é", "ü")])
def test_words_in_another_script_are_not_the_same_row_of_boxes(words, caplog):
    if not captions._installed_fonts():
        missing("No font is installed.")
    first, second = (captions.lettered(word, 20).tobytes() for word in words)
    assert first != second and not caplog.records


def test_a_script_that_no_font_has_is_reported_once(monkeypatch, caplog):
    monkeypatch.setattr(captions, "_installed_fonts", list)
    captions._found.clear()
    assert captions.lettered("玄関", 20).size and captions.lettered("現関口", 20).size
    assert [record.message[:17] for record in caplog.records] == ["No installed font"]
