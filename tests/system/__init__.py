"""Tests that need root, emulation or large downloads. Each file has a make target, and `make test` leaves them out."""
