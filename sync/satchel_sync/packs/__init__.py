"""The ordinary exchange written to a file, for a device that no network reaches."""
