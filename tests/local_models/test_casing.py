import pytest

from semiont_jobs.local_models.finders import casing_warnings


def test_a_text_without_capitals_gets_a_warning_with_the_way_out():
    [warning] = casing_warnings("ines duarte flew to lisbon and met the board of siemens there.")
    assert warning.code == "no-capitals"
    assert "--model" in warning.message


@pytest.mark.parametrize(
    "text",
    [
        "",
        "see you at noon",
        "1 2 3 4 5 6 7 8 9 10",
        "Ines flew to the coast and met the whole board there.",
        "INES FLEW TO THE COAST AND MET THE WHOLE BOARD THERE.",
        "今天 我们 在 北京 开会 然后 用 email 把 记录 发给 大家",
        "დღეს ჩვენ თბილისში ვართ და ხვალ ბათუმში წავალთ ერთად",
    ],
)
def test_other_texts_get_none(text):
    assert casing_warnings(text) == []
