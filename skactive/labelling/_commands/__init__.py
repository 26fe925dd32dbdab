"""One file for each command, with the function that it runs. Each is imported on first use."""
