"""Delta and Iceberg tables. Their libraries say which files a version has, and our own Parquet reader reads those."""
