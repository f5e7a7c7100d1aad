"""A check in place gives what the streamed check gives, on random contracts and tables."""

import json
import os
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from airflow_contracts import Query, Table
from airflow_contracts.base.connecting import connect
from airflow_contracts.base.locations import locate
from airflow_contracts.connectors.sql.in_place.accepted import read_accepted, sendable
from airflow_contracts.store.relations import required_relations
from tests.engine.random_tables import RandomCase, random_case
from tests.kit import contract, write

SEEDS = range(*map(int, os.environ.get("SEEDS", "0 12").split()))
"""Give others to search further."""


def judgement(result):
    report = result.report
    rules = [replace(rule, judged_by=None) for rule in report.rules]
    return {"verdict": report.verdict, "rows": report.rows, "newest": report.newest, **{own.id: own for own in rules}}


def accepted_in_place(report, terms, to_database):
    relations = required_relations(locate(Path(report.gx_result).parent))
    with relations.opened(to_database) as workspace, workspace.reading():
        return list(
            read_accepted(workspace.connection, workspace.table(relations.accepted), terms, list(terms.columns))
        )


def rows_of(chunks, terms):
    def comparable(values, column):
        if column.parts:
            return [text and json.dumps(json.loads(text), sort_keys=True) for text in values]
        return values.to_physical().to_list()

    return Counter(row for chunk in chunks for row in zip(*map(comparable, chunk, terms.columns.values()), strict=True))


def test_the_verdict_counts_reasons_and_rows_are_the_same(gate, any_database, tmp_path):
    url = any_database.url
    dialect = sa.make_url(url).get_backend_name()
    known = RandomCase("", {"string": ("text", ["a", "a", "ab", None]), "integer": ("bigint", ["1", "5", "5", None])})
    known.create(any_database, "known")
    file = write(tmp_path / "known.csv", "string,integer\na,1\nAB-12,9007199254740993\n")
    judged_by_database = set()

    def to_database(_conn_id):
        return connect(url)

    for seed in SEEDS:
        chance = random.Random(f"{dialect}{seed}")
        case = random_case(chance, dialect, chance.choice([{"file": str(file)}, {"table": "known", "conn_id": "db"}]))
        name = f"orders{seed}"
        case.create(any_database, name)
        source = chance.choice([Table(name, "db"), Query(f"SELECT * FROM {name} ORDER BY line DESC", "db")])
        streamed = gate(case.body, source, f"streamed{seed}", connect=to_database)
        in_place = gate(case.body, replace(source, in_place=True), f"in-place{seed}", connect=to_database)

        about = f"seed {seed}\n{case.body}\n{ {name: kind for name, (kind, _) in case.columns.items()} }"
        expected = judgement(streamed)
        for key, found in judgement(in_place).items():
            assert found == expected[key], about
        for own, theirs in zip(in_place.quarantined, streamed.quarantined, strict=True):
            assert own == theirs, about
        assert in_place.report.is_published == streamed.report.is_published, about
        if streamed.accepted:
            terms = contract(case.body)
            published = [sendable(streamed.accepted[name].combine_chunks(), own) for name, own in terms.columns.items()]
            assert rows_of(accepted_in_place(in_place.report, terms, to_database), terms) == rows_of(
                [published], terms
            ), about
        judged_by_database |= {rule.id for rule in in_place.report.failures if rule.judged_by == "database"}
    assert len(judged_by_database) > 10
