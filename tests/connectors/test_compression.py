"""Compressed text is read if its own tool would accept it."""

import gzip
import subprocess
import zlib

import pyarrow as pa
import pytest

from tests.kit import checked, program

BODY = "columns: {n: {type: integer}}"
FIRST = gzip.compress(b"n\n1\n2")
SECOND = gzip.compress(b"2\n3\n")
WHOLE = FIRST + SECOND


def with_header_fields(error=0):
    header = FIRST[:3] + b"\x1e" + FIRST[4:10] + b"\x04\x00AB\x00\x00" + b"name\0comment\0"
    return header + ((zlib.crc32(header) + error) & 0xFFFF).to_bytes(2, "little") + FIRST[10:] + SECOND


SOUND = {
    "members": WHOLE,
    "empty members": gzip.compress(b"") + FIRST + gzip.compress(b"") + SECOND + gzip.compress(b""),
    "a zero": WHOLE + bytes(1),
    "many zeros": WHOLE + bytes(600_000),
    "header fields": with_header_fields(),
}
BROKEN = {
    "no length": WHOLE[:-4],
    "cut in a header": WHOLE + SECOND[:5],
    "wrong checksum": FIRST + SECOND[:-8] + bytes(4) + SECOND[-4:],
    "wrong length": WHOLE[:-4] + bytes(4),
    "wrong header checksum": with_header_fields(error=1),
    "text after it": WHOLE + b"4\n5\n",
    "text after zeros": WHOLE + bytes(600_000) + b"4\n",
    "a member after zeros": FIRST + bytes(8) + SECOND,
}


@pytest.mark.parametrize("chunk_bytes", [2**25, 1])
@pytest.mark.parametrize("name", [*SOUND, *BROKEN])
def test_what_gzip_accepts_is_read_and_nothing_else(name, chunk_bytes):
    data = (SOUND | BROKEN)[name]
    tested = subprocess.run([program("gzip", "install it"), "-t"], input=data, capture_output=True, check=False)
    assert (tested.returncode == 0) == (name in SOUND)
    result = checked(BODY, data, "in.csv.gz", chunk_bytes=chunk_bytes)
    if name in SOUND:
        assert result.values("n") == [1, 22, 3]
    else:
        assert "cut short or damaged" in result.rule("readable").message


def test_zstd_may_have_several_frames_and_skippable_ones():
    skippable = b"\x50\x2a\x4d\x18\x04\0\0\0size"
    data = b"".join(skippable + pa.compress(text, "zstd", asbytes=True) for text in (b"n\n1\n", b"2\n"))
    assert checked(BODY, data, "in.csv.zst").values("n") == [1, 2]
    assert checked(BODY, data[:-1], "in.csv.zst").failed == {"readable": 1}
