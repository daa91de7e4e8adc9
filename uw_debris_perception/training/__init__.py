"""Trains the networks and exports them for the runtimes."""

import logging

# Importing NNCF makes torch warn that it cannot compile CUDA extensions, which this package does not use.
logging.getLogger("torch.utils.cpp_extension").disabled = True
