"""The parts of the console that span every app: the menu and the dashboard."""
