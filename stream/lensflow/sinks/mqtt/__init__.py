"""Internal: publishing to an MQTT broker."""
