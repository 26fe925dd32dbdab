"""One query, and the contract by which it calls a strategy."""

from skactive._query._cold_start import at_random, spread_over
from skactive._query._context import Context
from skactive._query._hypotheses import Hypotheses
from skactive._query._rows import Candidates, Rows
from skactive._query._steps import Query, select_rows
from skactive._query._strategy import Plan, Strategy
