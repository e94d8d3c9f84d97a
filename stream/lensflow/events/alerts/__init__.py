"""Alert rules, and what raises the alerts of each kind."""
