"""The durable queue of training jobs."""
