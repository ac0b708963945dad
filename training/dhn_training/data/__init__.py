"""Pictures that are read: data sets, their layouts and their splits."""
