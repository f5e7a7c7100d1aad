"""What a column's name suggests, in English and Indonesian."""

import re


def vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


MONEY = vocabulary(
    "amount amt price cost fee fare tax vat tip toll total subtotal balance salary wage revenue discount charge "
    "surcharge paid payment refund profit budget usd eur gbp idr harga biaya jumlah pajak gaji saldo diskon ongkir"
)
CODE = vocabulary(
    "zip zipcode postal postcode kodepos phone mobile tel fax ssn nik npwp iban isbn ean upc sku fips pin hp"
)
KEY = vocabulary("id key uuid guid pk code number no sku ref kode nomor")
DATE = vocabulary("date day dt dob tanggal tgl")
CATEGORY = vocabulary(
    "status state stage phase type kind category class tier level priority severity method mode channel currency unit "
    "size plan platform env environment flag event action result region country color colour jenis tipe kategori metode"
)
RECENT = vocabulary("updated modified loaded ingested created event time timestamp ts dibuat waktu")
_TIME = DATE | vocabulary("at on time timestamp datetime ts epoch unix created updated modified expires dibuat waktu")
_TIME_UNITS = vocabulary("s sec secs seconds ms millis milliseconds us micros microseconds utc")
NOT_RECENT = vocabulary("due expiry expires expiration until deadline scheduled planned")


def words(name: str) -> list[str]:
    """The lower-case words of a name in snake_case, camelCase or prose."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def mentions(name: str, known: frozenset[str]) -> bool:
    return any(word in known or word.removesuffix("s") in known for word in words(name))


def ends_in(name: str, known: frozenset[str]) -> bool:
    return mentions("".join(words(name)[-1:]), known)


def is_of_a_time(name: str) -> bool:
    """True for created_at and event_time_ms, and false for created_by."""
    return ends_in(" ".join(word for word in words(name) if word not in _TIME_UNITS), _TIME)
