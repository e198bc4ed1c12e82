"""Adapters for spaCy, Apache Spark, SQLite and PyInstaller. Each imports its own host library."""
