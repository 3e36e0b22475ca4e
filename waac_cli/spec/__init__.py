"""The spec: its schema, how it is read, and what each protocol supplies."""
