"""Internal: a picture in words, from an OpenAI-compatible chat endpoint."""
