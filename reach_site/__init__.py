"""The whole product put together: settings, routes, processes, the dashboard and the demo."""
