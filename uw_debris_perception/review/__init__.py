"""The review of a survey: its local web page, and the training data that results from it."""
