"""Sources map a kernel over chunks of rows and merge the results."""
