"""One module for each part of the page: how it is drawn, and what its controls do."""
