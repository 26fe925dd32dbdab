"""One query: predict and score in chunks, then rescale and select on a shortlist."""

from skactive._query._cold_start import at_random, spread_over
from skactive._query._steps import Answer, pick, score_all, select_rows

__all__ = ["Answer", "at_random", "pick", "score_all", "select_rows", "spread_over"]
