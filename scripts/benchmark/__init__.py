"""Kerf beside ClickHouse and DuckDB, on generated logs. Run it with scripts/bench."""
