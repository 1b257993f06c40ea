"""Talks to a daemon: requests, jobs, transfers, and the buffers that hold arrays."""
