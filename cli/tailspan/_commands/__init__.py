"""One module for each command. Each imports its heavy dependencies when it runs."""
