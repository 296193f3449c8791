"""Lists, reads and writes files inside REACH_FILE_ROOTS."""
