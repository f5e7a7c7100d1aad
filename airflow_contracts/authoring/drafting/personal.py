"""Recognises personal data by a column's name, and bank accounts by their values."""

import re

import polars as pl

from airflow_contracts.authoring.drafting.names import CATEGORY, DATE, KEY, MONEY, ends_in, mentions, vocabulary, words
from airflow_contracts.engine.verdict.masking import looks_personal

_NAME = vocabulary("name nama")
_THINGS = vocabulary(
    "product item file table column field event category country state city region airport station store shop company "
    "brand model campaign plan app host service project team department produk barang kota toko"
)
_PERSONAL = {
    "sensitive": vocabulary(
        "password passwd secret token religion ethnicity ethnic race diagnosis disease health medical blood hiv "
        "disability pregnancy sexual political criminal salary income cvv agama gaji penyakit darah"
    ),
    "direct": vocabulary(
        "email mail phone mobile telephone tel fax whatsapp surname firstname lastname fullname username nickname ssn "
        "passport iban address addr street contact nik ktp npwp alamat telepon telp hp surel rekening"
    ),
    "indirect": vocabulary(
        "birth birthday birthdate dob age gender sex marital nationality zip zipcode postal postcode ip latitude "
        "longitude lat lon lng lahir usia umur kelamin kodepos"
    ),
}
_PERSON = vocabulary(
    "customer user employee patient person author owner manager driver assignee recipient sender buyer by pelanggan"
)
_PART_OF_A_NAME = vocabulary("first last middle full given family depan belakang lengkap")
_RUN_TOGETHER = re.compile(
    "(?:credit|debit)card|(?:card|account|phone|mobile|passport|licen[cs]e|socialsecurity)(?:number|num|no)$|"
    "(?:national|tax|citizen)id$|emailaddress|(?:customer|user|employee|patient|holder)name|dateofbirth|birthdate|"
    "^iban|iban(?:number|num|nr|no|code)?$"
)
_CAPITALISED_WORDS = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_IBAN = r"\b[A-Z]{2}[0-9]{2}(?:[A-Z0-9]{11,27}|(?: [A-Z0-9]{4}){2,6} [A-Z0-9]{1,4})\b"
_IBANS_TRIED = 50
WORDS = _NAME.union(_THINGS, _PERSON, _PART_OF_A_NAME, *_PERSONAL.values())


def named_as_personal(path: str) -> str | None:
    """The level of ``pii`` that a column's name, or a member's path, clearly implies."""
    name = path.rpartition(".")[2]
    if level := next((level for level, known in _PERSONAL.items() if mentions(name, known)), None):
        return level
    if _RUN_TOGETHER.search("".join(words(name))):
        return "direct"
    return "direct" if mentions(name, _NAME) and mentions(path, _PERSON | _PART_OF_A_NAME) else None


def is_like_a_person(text: str) -> bool:
    """True for "Budi Santoso", and false for "Order Date"."""
    return bool(_CAPITALISED_WORDS.fullmatch(text)) and not mentions(text, WORDS | CATEGORY | DATE | KEY | MONEY)


def may_name_people(path: str) -> bool:
    """A text column called "name" counts as personal, unless its path mentions a thing, as in product_name."""
    return (mentions(path.rpartition(".")[2], _NAME) and not mentions(path, _THINGS)) or ends_in(path, _PERSON)


def is_personal_value(text: str) -> bool:
    """For a text that should be a column's name."""
    return looks_personal(text) or bool(re.search(_IBAN, text))


def has_ibans(text: pl.Series) -> bool:
    """A random code can have an IBAN's shape. So most values must have it, or most that do, its check digits too."""
    found = text.str.extract(f"(?i){_IBAN}", 0).drop_nulls()
    tried = found.head(_IBANS_TRIED).str.replace_all(" ", "")
    valid = sum(int("".join(str(int(char, 36)) for char in iban[4:] + iban[:4])) % 97 == 1 for iban in tried)
    in_capitals = found.str.contains(_IBAN).sum()
    return len(found) > 0 and (in_capitals * 2 >= len(text) or valid * 2 >= len(tried))
