"""Corpus to ids to W and W'. It runs as a child process, started by `wordkin.store.trainer_process`."""
