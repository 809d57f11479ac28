"""Names the functions and lines at addresses, and the frames of a backtrace."""
