"""From data to runs or to a verdict."""

from parts.train.page import show_train_page

show_train_page("watch")
