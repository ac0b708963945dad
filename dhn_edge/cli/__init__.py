"""The `dhn-edge` command: arguments become objects, and errors become exit statuses."""
