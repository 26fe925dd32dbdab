"""One query: predict and score in chunks, then rescale and select on a shortlist."""

from skactive._query._cold_start import at_random, spread_over
from skactive._query._steps import Query, QueryResult, select_rows
