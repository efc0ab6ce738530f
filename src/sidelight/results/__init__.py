"""From located patterns to a `Result`: its tables, its pictures and its files."""
