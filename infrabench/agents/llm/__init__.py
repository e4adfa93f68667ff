"""The built-in tool loop, and the model APIs that it speaks."""
