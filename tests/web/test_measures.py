from tests.kit import write

BODY = "anomalies: true\ncolumns: {n: {type: integer}, city: {type: string%s}}\n"


def test_each_measure_is_drawn_with_its_band_until_its_column_is_personal(pages):
    for days_ago in range(16, -1, -2):
        rows = "n,city\n" + "7,<Bandung>\n" * (20 if days_ago else 200)
        pages.check(rows, f"b{days_ago}", days_ago, body=BODY % "")
    page = pages.get("/contract", name="sample")
    assert page.all("figcaption")[:2] == ["Rows", "n: typical size"]
    assert "city: share of" in page.text
    assert "&lt;Bandung&gt;" in page.source
    assert "2026-10-20 09:00 UTC: 200; expected 18 to 22" in page.all("title")
    assert page.source.count('<circle class="over"') == 1
    write(pages.folder / "contracts/sample.yaml", pages.contract(BODY % ", pii: true").text)
    assert "Bandung" not in pages.get("/contract", name="sample").source


def test_a_segment_is_hidden_once_the_column_that_it_slipped_from_is_personal(pages):
    body = "anomalies: {per: city}\nfreshness: {column: at, max_age: 1h, per: city}\n"
    body += "columns: {at: {type: date}, city: {type: string}, name: {type: string%s}}\n"
    pages.check("at,city,name\n2026-10-01,Siti,Bandung\n", body=body % "")
    assert "Siti" in pages.batch().source
    write(pages.folder / "contracts/sample.yaml", pages.contract(body % ", pii: true").text)
    assert "Siti" not in pages.batch().source + pages.get("/contract", name="sample").source
