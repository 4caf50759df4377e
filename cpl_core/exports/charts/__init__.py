"""The charts that stand still, for files and for the app's pages alike."""
