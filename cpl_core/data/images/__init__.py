"""Images in files, folders and arrays."""
