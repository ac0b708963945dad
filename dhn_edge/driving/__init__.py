"""What the signs mean for the vehicle: which of them it has passed, and the speed limit in force."""
