"""The bundled kinds of fault. pyproject.toml lists them in the entry point group `infrabench.faults`."""
