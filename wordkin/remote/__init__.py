"""`wordkin.connect`: a server's models and jobs, from Python."""
