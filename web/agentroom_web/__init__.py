"""The room's web page, and the app that serves it beside the API."""
