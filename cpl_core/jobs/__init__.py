"""Work that the app hands to other processes. The queue is files, so it outlives a refresh and a restart."""
