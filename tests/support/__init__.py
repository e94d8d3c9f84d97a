"""Real servers, made-up media and the installed command, for the tests."""
