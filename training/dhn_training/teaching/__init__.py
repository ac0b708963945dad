"""Adding classes to a trained model, and fixing its mistakes, from a few examples and no other data."""
