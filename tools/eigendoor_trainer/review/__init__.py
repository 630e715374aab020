"""`eigendoor review`: a page on loopback for naming visitors, retraining, and aiming the camera."""
