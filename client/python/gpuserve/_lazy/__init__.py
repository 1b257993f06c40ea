"""The graph of work that has not been sent yet, and how it becomes jobs."""
