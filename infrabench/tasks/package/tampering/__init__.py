"""Whether the agent changed the interpreter, test runner or shell that a task package's verifier uses."""
