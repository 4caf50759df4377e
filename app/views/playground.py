"""A network that trains in the browser."""

from player import show_playground

show_playground("playground")
