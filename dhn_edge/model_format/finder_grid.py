"""The geometry of a finder's input and output, on which training, the back ends and decoding must agree."""

CELL = 8
CELL_CENTRE = 2  # where, in its cell, the network's strides and padding put the middle of its view
# Pixels that lie side by side are fed as channels. That is the same memory, and int8 kernels need many channels.
PIXELS_ABREAST = 4
LARGEST_SIGN = 56
MAX_LEVEL_SIDE = 4096
