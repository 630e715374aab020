"""The outside world: cameras, TFLite, MQTT and the disk."""
