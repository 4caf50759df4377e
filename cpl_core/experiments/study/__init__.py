"""`cpl study`: many runs from one TOML file. docs/studies.md describes it."""
