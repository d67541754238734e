"""Hand a pool's jobs to a Dask cluster. Only `--scheduler` imports this."""
