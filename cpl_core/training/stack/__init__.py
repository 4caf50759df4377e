"""The parts of a stack: R runs of one shape that take each step together, as one batched model."""
