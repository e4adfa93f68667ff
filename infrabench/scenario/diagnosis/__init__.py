"""The parts of the scenario format that describe an incident's cause: truth, evidence and problems."""
