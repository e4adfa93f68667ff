"""Detects whether the agent changed the interpreter, test runner or shell that a package's verifier uses."""
