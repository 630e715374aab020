"""The outside world: cameras, TFLite, MQTT, systemd and the disk."""
