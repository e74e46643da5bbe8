"""ClickHouse, embedded or by URL. All SQL lives here."""
