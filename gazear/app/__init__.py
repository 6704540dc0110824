"""The engine, and the app that runs it with threads, handlers and files around it."""
