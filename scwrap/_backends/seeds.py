"""Distinct seeds for the samples of a vote."""

import hashlib

from scwrap._options import MAX_SAMPLES


def seed_for(seed: int, index: int) -> int:
    """Consecutive within a vote, as llama.cpp gives choice i of a request `seed + i`.

    The start is a hash, or votes seeded 1 and 2 would share all but one of their samples. The
    result fits in 31 bits, which every server takes.
    """
    digest = hashlib.blake2b(str(seed).encode(), digest_size=8).digest()
    return int.from_bytes(digest) % (2**31 - MAX_SAMPLES) + index
