"""Where and how work runs: threads, devices and Dask clusters."""
