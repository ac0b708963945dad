"""Training, calibration and evaluation of DHN Edge's networks. Needs the `train` extra."""
