"""What every page uses: its state, the library of runs, messages and tables."""
