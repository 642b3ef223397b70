"""From read samples to a result. Pure: no I/O and no asyncio."""
