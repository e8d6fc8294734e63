"""The `{{ }}` language: parsed once per version, then evaluated as closures."""
