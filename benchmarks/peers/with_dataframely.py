"""The job with dataframely."""

import sys

import dataframely as dy
import polars as pl
from polars_glue import finish, scan


class Orders(dy.Schema):
    order_id = dy.String(nullable=False)
    customer = dy.String(nullable=False)
    total = dy.Int64(nullable=False, min=0, max=50_000_000)
    status = dy.String(nullable=False)
    created_at = dy.Datetime(nullable=False)

    @dy.rule()
    def first_of_its_id(cls) -> pl.Expr:  # noqa: N805 - dataframely passes the class
        return pl.col("order_id").is_first_distinct() | pl.col("order_id").is_null()


good, failure = Orders.filter(scan(sys.argv[1]).collect())
finish(good, failure.details(), sys.argv[2])
