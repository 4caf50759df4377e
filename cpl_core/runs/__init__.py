"""The run folder: all that passes between training and viewing. docs/run-format.md describes it."""
