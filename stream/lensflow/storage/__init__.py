"""A site's database and media files."""
