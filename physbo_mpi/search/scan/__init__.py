"""Finding the best rows of a sharded pool: cached maths bounds every score, and exact maths decides."""
