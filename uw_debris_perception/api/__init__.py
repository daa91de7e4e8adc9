"""The Python API, which the package root exports."""
