"""The laptop's command."""
