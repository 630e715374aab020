"""Turns the published networks into int8 TFLite graphs, with neither torch nor TensorFlow."""
