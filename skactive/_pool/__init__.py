"""Reading rows from any kind of pool."""

from skactive._pool._bad_rows import check_even_rows, first_non_finite, naming_bad_rows
from skactive._pool._batch import (
    Batch,
    concatenate,
    holds_images,
    holds_objects,
    holds_paths,
    is_polars,
    is_table,
    n_rows,
    numeric_columns,
    rows_of,
    to_host,
)
from skactive._pool._pool import Pool, check_same_rows, take
from skactive._pool._selection import Selection
from skactive._pool._sources import are_pairs
