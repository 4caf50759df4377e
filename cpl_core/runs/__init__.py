"""The run folder: all that passes between training and viewing. docs/reference/run-format.md describes it."""
