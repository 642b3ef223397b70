"""The `scwrap` command."""
