"""SavedModel signatures, export and the TF-Serving client."""
