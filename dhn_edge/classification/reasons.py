"""Why a prediction is flagged. These names are part of the public interface."""

# The picture
TOO_DARK = "too_dark"
NOISY = "noisy"
OVEREXPOSED = "overexposed"
BLURRED = "blurred"
TOO_SMALL = "too_small"
NO_COLOUR = "no_colour_evidence"
CUT_OFF = "cut_off"
INVALID_BOX = "invalid_box"

# What the network makes of it
AMBIGUOUS = "ambiguous"
UNKNOWN_SIGN = "unknown_sign"
NOT_A_SIGN = "not_a_sign"
DEPENDS_ON_COUNTRY = "depends_on_country"
LOW_CONFIDENCE = "low_confidence"

# A track
UNCONFIRMED = "unconfirmed"
