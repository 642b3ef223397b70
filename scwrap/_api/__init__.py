"""The entry points other than `wrap`."""
