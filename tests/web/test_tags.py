"""Tags on the overview, and shared files behind the pages."""

from airflow_contracts import check, load_contract
from tests.kit import AS_OF, HEAD, write
from tests.web.conftest import BODY

MARKUP = '<b>&"x"'


def names(page):
    return [text.split()[0] for text in page.all("th")[7:]]


def test_the_overview_filters_by_tag_and_keeps_it_as_text(pages):
    pages.check("n\n1\n", name="orders", body=f"tags: [finance, '{MARKUP}']\n{BODY}")
    pages.check("n\n1\n", name="refunds", body=f"tags: finance\n{BODY}")
    pages.check("n\n1\n", name="stock")
    assert pages.get("/").all("nav") == [f"All {MARKUP} (1) finance (2)"]
    assert names(pages.get("/", tag="finance")) == ["orders", "refunds"]
    assert names(pages.get("/", tag="finance", search="ref")) == ["refunds"]
    page = pages.get("/", tag=MARKUP)
    assert names(page) == ["orders"]
    assert MARKUP not in page.source
    assert "No contract has the tag “fin”" in pages.get("/", tag="fin").text


def test_the_pages_follow_a_shared_file_outside_the_folder_and_outlive_it(pages):
    shared = write(pages.folder / "shared/base.yaml", f"tags: [old]\n{BODY}environments: {{dev: {{tolerance: 90%}}}}")
    file = write(pages.folder / "contracts/sample.yaml", HEAD + "extends: ../shared/base.yaml")
    check(load_contract(file, "dev"), [{"n": 1}, {"n": -1}], store=pages.store.root, batch="b", as_of=AS_OF)
    assert pages.get("/").all("nav") == ["All old (1)"]
    write(shared, f"tags: [newer]\n{BODY}")
    assert pages.get("/").all("nav") == ["All newer (1)"]
    shared.unlink()
    assert names(pages.get("/", tag="old")) == ["sample"]
    assert "1.0.0 in dev" in pages.batch().text
    assert "90%" in pages.get("/contract", name="sample").text


def test_the_contracts_page_has_its_tags_notes_and_environments(pages):
    more = f"tags: [finance]\nmeta: {{ticket: '{MARKUP}'}}\nenvironments: {{dev: {{tolerance: 90%}}}}\n"
    write(pages.folder / "contracts/sample.yaml", HEAD + more + BODY)
    page = pages.get("/contract", name="sample")
    assert {"finance", "dev", MARKUP} <= set(page.all("dd"))
    assert MARKUP not in page.source
