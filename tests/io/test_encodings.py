"""Letters arrive as they were typed, or are refused where they matter."""

import pytest

from gbald.io import PoolOptions, open_pool, read_pool, read_table
from saved_tables import clean, text_file


def labelled(folder, words, encoding):
    rows = [["x", "label"], *([row / 7, word] for row, word in enumerate(words))]
    return text_file(encoding=encoding)(folder, rows)


def among_english(words, size):
    return ["where is my card"] * (size // 2) + list(words) + ["thanks"] * (size // 2)


@pytest.mark.parametrize("size", [4, 1500], ids=["a sheet", "one row of many"])
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("cp1252", w) for w in ("it’s", "5 €", "€€€", "não", "Ä", "CRÉÉ", "é5", "°C", "Þórður")),
        *(("utf-8", word) for word in ("😀", "é", "кошка", "Ã©")),
        *((encoding, "кошка") for encoding in ("utf-16-le", "utf-16-be")),
    ],
)
def test_a_few_letters_are_enough_for_unicode_and_western_text(tmp_path, encoding, word, size):
    words = among_english([word], size)
    found = read_table(labelled(tmp_path, words, encoding))
    assert found.words(found.find("label")) == words


@pytest.mark.parametrize("size", [0, 1500])
@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["doručení", "účet", "vrácení zboží"]),
        ("cp1250", ["płatność", "przesyłka", "błąd"]),
        ("mac_roman", ["envío", "devolución", "contraseña"]),
        ("mac_roman", ["Rückgabe", "Größe", "verspätet"]),
        ("cp1252", ["envío", "devolución", "contraseña"]),
        ("cp1254", ["başarılı", "değişim", "şikayet"]),
        ("cp1251", ["доставка", "возврат", "оплата"]),
        ("cp932", ["カードをなくしました", "荷物が届きません", "ソフトの表示"]),
        ("gbk", ["我的卡丢了", "包裹没有到", "价格不对"]),
    ],
)
def test_code_pages_are_told_apart_by_three_words(tmp_path, encoding, words, size):
    words = among_english(words, size)
    found = read_table(labelled(tmp_path, words, encoding))
    assert found.words(found.find("label")) == words


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("cp1250", word) for word in ("žluťoučký", "Łódź", "doručení")),
        *(("mac_roman", word) for word in ("groß", "café", "envío")),
        ("cp949", "긍정"),
        ("cp932", "ネコです"),
    ],
)
def test_one_word_is_read_rightly_or_refused_and_spoils_no_number(tmp_path, encoding, word):
    path = labelled(tmp_path, ["a", word], encoding)
    assert read_pool(path).X.tolist() == [[-1], [1]]
    assert read_pool(path, label_column="label", encoding=encoding).labels[1] == word
    try:
        assert read_pool(path, label_column="label").labels[1] == word
    except ValueError as error:
        assert "line 3, column 'label'" in str(error)
        assert "`encoding=`" in str(error)


def test_names_from_several_western_languages_are_never_read_as_central_european(tmp_path):
    names = ["Jönsson", "Pørksen", "Ovünç", "Järvinen", "Mølsted", "Kivistö"]
    found = read_table(labelled(tmp_path, names, "cp1252"))
    column = found.find("label")
    assert found.garbled(column) or column.text() == names


def test_a_stray_byte_in_utf8_spoils_only_its_own_column(tmp_path):
    path = tmp_path / "pool.csv"
    path.write_bytes("id,x,label\nété,0.5,a\nàé,1.5,caf".encode() + b"\xe9\n")
    assert read_pool(path).ids == ["été", "àé"]
    with pytest.raises(ValueError, match=r"line 3, column 'label'.*`encoding=`"):
        read_pool(path, label_column="label")


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1251", "Моя карта потеряна и я не знаю что делать"), ("cp1252", "niño à São Paulo, 5 €")],
)
def test_a_guessed_encoding_is_recorded_and_stands_until_the_file_is_unicode(
    tmp_path, encoding, text
):
    rows = [["x", "kind"], *([row / 7, [text, "no"][row % 2]] for row in range(30))]
    schema = open_pool(text_file(encoding=encoding)(tmp_path, rows), PoolOptions()).schema()
    assert schema.layout.encoding == encoding
    for save in (text_file(lambda rows: rows[:2], encoding=encoding), clean):
        assert open_pool(save(tmp_path, rows), PoolOptions(), schema).cells([0])["kind"] == [text]
