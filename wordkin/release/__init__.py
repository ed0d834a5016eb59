"""What happens between finished matrices and a live version."""
