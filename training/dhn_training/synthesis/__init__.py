"""Pictures that are made: drawings, and other views of real pictures."""
