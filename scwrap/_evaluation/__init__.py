"""The paper's evaluation: draw a pool for each question, then vote on subsets of it."""
