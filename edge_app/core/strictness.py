"""The one setting that trades family named against strangers named."""

# The most strangers that may be given a name, as a share, in the hardest held-out set: strangers photographed with the
# family's own camera and light. Over all sets the measured share is several times lower.
STRANGER_RATES = {"relaxed": 5e-3, "normal": 1e-3, "strict": 1e-4}
DEFAULT_STRICTNESS = "normal"
