"""Diagnosis: the agent can query telemetry, and may have to answer a question about the incident."""
