"""What a survey writes: a table of signs, and a page that shows them."""
