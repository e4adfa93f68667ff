"""One trial: its driver, the interfaces of a task, and the supervisor process of its lab."""
