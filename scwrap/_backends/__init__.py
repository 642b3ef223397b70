"""Ways to get samples, with the limits, retries and negotiation that they share."""
