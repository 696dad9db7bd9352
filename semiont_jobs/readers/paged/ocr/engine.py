"""Finding Tesseract, and its model for a language."""

import shutil
import subprocess
from typing import NamedTuple

INSTALL = "`apt install {}` or `brew install {}`"

_MODELS = """
af:afr am:amh ar:ara as:asm az:aze az-cyrl:aze_cyrl be:bel bg:bul bn:ben bo:bod br:bre bs:bos ca:cat co:cos
cs:ces cy:cym da:dan de:deu dv:div dz:dzo el:ell en:eng eo:epo es:spa et:est eu:eus fa:fas fi:fin fo:fao
fr:fra fy:fry ga:gle gd:gla gl:glg gu:guj he:heb hi:hin hr:hrv ht:hat hu:hun hy:hye id:ind is:isl it:ita
iu:iku iw:heb ja:jpn jv:jav ka:kat kk:kaz km:khm kn:kan ko:kor ku:kmr ky:kir la:lat lb:ltz lo:lao lt:lit
lv:lav mi:mri mk:mkd ml:mal mn:mon mr:mar ms:msa mt:mlt my:mya nb:nor ne:nep nl:nld nn:nor no:nor oc:oci
or:ori pa:pan pl:pol ps:pus pt:por qu:que ro:ron ru:rus sa:san sd:snd si:sin sk:slk sl:slv sq:sqi sr:srp
sr-latn:srp_latn su:sun sv:swe sw:swa ta:tam te:tel tg:tgk th:tha ti:tir tl:fil to:ton tr:tur tt:tat ug:uig
uk:ukr ur:urd uz:uzb uz-cyrl:uzb_cyrl vi:vie yi:yid yo:yor yue:chi_tra zh:chi_sim zh-hant:chi_tra
zh-hk:chi_tra zh-mo:chi_tra zh-tw:chi_tra ceb:ceb chr:chr enm:enm fil:fil frm:frm grc:grc syr:syr
"""
MODELS = dict(pair.split(":") for pair in _MODELS.split())
"""Tesseract's names, by BCP 47 tag."""


class Engine(NamedTuple):
    program: str
    model: str


class NoOcrError(Exception):
    """OCR cannot run here. The message gives the cause and the way out."""


def model_for(language: str | None) -> str:
    subtags = (language or "en").lower().split("-")
    return MODELS.get("-".join(subtags[:2])) or MODELS.get(subtags[0], subtags[0])


def find_engine(language: str | None) -> Engine:
    model = model_for(language)
    package = f"tesseract-ocr-{model.replace('_', '-')}"
    install = INSTALL.format("tesseract-ocr", "tesseract")
    if not (program := shutil.which("tesseract")):
        if model != "eng" and model in MODELS.values():
            install = INSTALL.format(f"tesseract-ocr {package}", "tesseract tesseract-lang")
        raise NoOcrError(f"OCR needs Tesseract, which is not installed. Install it with {install}")
    try:
        listed = subprocess.run(
            [program, "--list-langs"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60, check=True
        )
    except (OSError, subprocess.SubprocessError):
        raise NoOcrError(f"OCR needs Tesseract, which does not start. Install it with {install}") from None
    if model.encode() in listed.stdout.splitlines():
        return Engine(program, model)
    if model not in MODELS.values():
        raise NoOcrError(
            f"Tesseract has no model for the language {language}. Name another with --source-language"
        )
    install = INSTALL.format(package, "tesseract-lang")
    raise NoOcrError(
        f"OCR needs Tesseract's language {model}, which is not installed. Install it with {install}"
    )
