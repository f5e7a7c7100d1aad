import html
import re
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

from airflow_contracts import check
from airflow_contracts.base.locations import locate
from airflow_contracts.base.report import Origin
from airflow_contracts.contract import parse_contract
from airflow_contracts.store.layout import Store
from airflow_contracts.web.app import create_app
from airflow_contracts.web.site import Site
from airflow_contracts.web.viewer import Viewer
from tests.kit import AS_OF, arguments, write

BODY = "tolerance: 50%\ncolumns: {n: {type: integer, min: 0}, note: {type: string, max_length: 40}}\n"


@dataclass
class Page:
    source: str

    def all(self, tag):
        """The text of each element."""
        found = re.findall(rf"(?s)<{tag}\b[^>]*>(.*?)</{tag}>", self.source)
        return [" ".join(html.unescape(re.sub(r"<[^>]*>", " ", inner)).split()) for inner in found]

    @property
    def text(self):
        return self.all("main")[0]

    @property
    def marked(self):
        return [text.removeprefix("Offending: ") for text in self.all("mark")]

    @property
    def totals(self):
        found = (re.fullmatch(r"([\d,]+) (\w+)", text) for text in self.all("li"))
        return {one[2]: int(one[1].replace(",", "")) for one in found if one}

    @property
    def fates(self):
        return [Page(cell).all("td")[0][2:] for cell in re.findall(r'<td class="fate">.*?</td>', self.source)]

    @property
    def commands(self):
        return [text for text in self.all("code") if text.startswith("airflow")]


@dataclass
class Pages:
    folder: Path
    viewer: Viewer = field(default_factory=lambda: Viewer(reads_any_dag=True))

    @property
    def store(self):
        return Store(locate(self.folder / "store"))

    def contract(self, body=BODY, name="sample", version="1.0.0", owner="checkout"):
        return parse_contract(f"name: {name!r}\nversion: {version}\nowner: {owner}\n{body}", "contract.yaml")

    def check(self, data, batch="b", days_ago=0, dag=None, file="in.csv", options=None, **contract):
        origin = dag and Origin(dag, "gate", f"run {batch}")
        return check(
            self.contract(**contract),
            write(self.folder / file, data),
            store=self.store.root,
            batch=batch,
            **arguments({"as_of": AS_OF - timedelta(days=days_ago), "origin": origin, **(options or {})}),
        )

    def response(self, path, **query):
        app = create_app(lambda: Site(self.store, self.viewer, AS_OF, [self.folder / "contracts"]))
        return TestClient(app).get(path, params=query)

    def get(self, path, status=200, **query):
        answer = self.response(path, **query)
        assert answer.status_code == status, answer.text
        return Page(answer.text)

    def batch(self, batch="b", **query):
        return self.get("/batch", **{"contract": "sample", "batch": batch, **query})


@pytest.fixture
def pages(tmp_path):
    return Pages(tmp_path)
