"""From a crop to a prediction: the cascade of networks, the quality of the picture, and the decision to flag."""
