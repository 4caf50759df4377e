"""`cpl study`: many runs from one TOML file. docs/reference/studies.md describes it."""
