"""The names of the files in the state folder."""

MODEL_FILE = "model.eigen"
PREVIOUS_FILE = "previous.eigen"
OUTGOING_FILE = "outgoing.eigen"  # the model being replaced, until it has become the previous one
DAEMON_LOCK, EXCHANGE_LOCK = "daemon.lock", "exchange.lock"
SOCKET_FILE = "control"
SWITCHED_OFF_FILE = "switched-off"  # the privacy switch; only whether it is there counts, so it cannot be damaged
ANNOUNCED_FILE = "announced"  # the keys of entities that Home Assistant may know
PICTURES_COUNT_FILE = "pictures-counted"  # so that after a restart no picture takes the place of a recent one
PUBLISHED_FILE = "published"  # the topics that the cameras have had, until those no longer in use are cleared
SPOOL_FOLDER = "spool"
TAUGHT_FOLDER = "taught"
AUTO_ENROLLED_FOLDER = "regulars"
AUTO_ENROLLED_COUNT_FILE = "regulars-counted"  # so that a number is never given to a second person
NETWORKS_FILE = "networks"  # what `install-networks` wrote
ZONES_FILE = "zones"  # the ignore zones that were drawn in the Aim view, by camera id
CERTIFICATES_FILE = "certificates"  # the fingerprint that each camera's host and port first showed
SQUEEZES_FILE = "squeezes"  # the votes on whether each stream is squeezed
