"""What users touch: the command line, the HTTP API and the job queue."""
