"""The built-in tool loop, on the model layer of pydantic-ai.

That library takes seconds to import. So the command imports only `agent` and `providers`, and the other
modules are imported in the agent's process.
"""
