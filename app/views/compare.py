"""The address of the Train page that starts from getting a verdict."""

from parts.train.page import show_train_page

show_train_page("verdict")
