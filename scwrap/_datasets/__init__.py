"""Users' data sets, saved samples and output files."""
