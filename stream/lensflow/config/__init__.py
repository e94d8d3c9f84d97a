"""The configuration and recipe files, and resolving them into a SiteSpec."""
