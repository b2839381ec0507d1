"""The room as a web page, drawn by viser. Importing `page` or `replay` needs the `web` extra."""
