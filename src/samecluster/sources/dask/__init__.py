"""Passes that run as Dask graphs. Importing these modules needs the `dask` extra."""
