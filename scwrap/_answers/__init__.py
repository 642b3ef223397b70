"""From a sample to what it says, in a form that can be compared. Pure: no I/O and no voting."""
