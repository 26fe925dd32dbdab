"""Reading label files of every kind, and matching their rows to a folder's images."""
