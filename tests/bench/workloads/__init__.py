"""Work with the shapes and dtypes of real models and data, and the code that measures it."""
