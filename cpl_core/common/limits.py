"""The largest inputs that are accepted. docs/reference/data.md states them."""

MAX_CLASSES = 200
MAX_COLUMNS = 10_000
MAX_CATEGORIES = 200
MAX_FOLDS = 100
MAX_PIXELS = 150_000_000
MAX_TABLE_BYTES = 2 * 1024**3
MAX_RUNS_IN_SCENE = 8
MAX_SHUFFLED_COLUMNS = 200
