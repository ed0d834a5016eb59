"""Each kind of model, from its corpus to its arrays. `architecture` says what each one supplies."""
