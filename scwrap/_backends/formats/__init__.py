"""One module for each wire format. They are pure: JSON values in, JSON values and samples out."""
