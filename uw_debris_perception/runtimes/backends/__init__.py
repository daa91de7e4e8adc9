"""One module for each member of `RuntimeName`, named after it, that defines `create_runtime(model, part, options)`."""
