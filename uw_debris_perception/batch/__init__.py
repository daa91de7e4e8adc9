"""Offline jobs over recordings, their result cache, and their distribution over processes or a Dask cluster."""
