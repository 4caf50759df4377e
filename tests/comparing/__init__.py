"""`cpl compare`."""
