"""Model directories, and the inference backends that run them."""
