"""HTML that the page and the printable reports share, and those reports."""
