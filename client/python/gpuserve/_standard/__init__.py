"""The functions of the array API standard, in its own chapters."""
