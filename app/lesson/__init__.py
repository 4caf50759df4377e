"""The Learn page's steps, and the facts that they take from the demo runs."""
