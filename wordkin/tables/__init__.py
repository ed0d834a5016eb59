"""The one reader of tables: delimited text, JSON and Parquet, as columns of strings just as they were typed."""
