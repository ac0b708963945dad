"""What a model says about itself, and the files that hold one."""
