"""Routes parse a request, call the library, and send its answer."""
