"""Run grading in other processes: a pool, the server's queue, or a Dask cluster."""
