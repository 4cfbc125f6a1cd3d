"""From surveys to what the grower gets: rows, yield, the page and GIS files."""
