"""The parts of clients.py."""
