"""One file for each kind of input. `cpl_core.data.kind` is their interface. torch loads only where one trains."""
