"""`scwrap serve`: a proxy that votes, for whatever takes a base URL."""
