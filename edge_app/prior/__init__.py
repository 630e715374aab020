"""The shipped prior: a model with no people in it. docs/model-card.md says what it was made from."""

from pathlib import Path

PRIOR_PATH = Path(__file__).with_name("prior.eigen")
NETWORK_FITS_PATH = PRIOR_PATH.with_name("network_fits.npz")  # what the published networks need; it holds none of them
PROPOSER_PATH = PRIOR_PATH.with_name("proposer.tflite")
