"""Several methods on several test sets, as the table and the figure of a paper."""
