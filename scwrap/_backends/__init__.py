"""Ways to get samples: wire formats, with the retries, limits and negotiation that they share."""
