"""Kerf beside ClickHouse and DuckDB, on generated and real logs. Run it with scripts/bench."""
