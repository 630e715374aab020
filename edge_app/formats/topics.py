"""The MQTT topics of one camera, each under PREFIX/CAMERA_ID/."""

EVENT, LAST, SNAPSHOT = "event", "last", "snapshot"
AVAILABILITY, CAMERA, MOTION, STATUS, STRANGERS = "availability", "camera", "motion", "status", "strangers"
ENABLED, SET_ENABLED = "enabled", "enabled/set"
PERSON, SEEN = "person/", "seen/"  # then their id
PICTURE = "picture"  # says whose is the latest; the pictures themselves are under it, by visit
WAITING, WAITING_PICTURE, WAITING_FORM = OF_WAITING = "waiting", "waiting/picture", "waiting/form"
LOOK, SCENE, RESULT = "look", "scene", "result"
INSTANCE = "instance"  # shows up two doors with one id
PROBE = "probe"  # `setup` and `doctor` try whether they may publish
COMMAND = "cmd/"  # then which
TEST, ASK_LOOK = "cmd/test", "cmd/look"
NAME, UNDO, FORGET, SKIP = TEACHING = "cmd/name", "cmd/undo", "cmd/forget", "cmd/skip"

# Besides those of each person. Availability is last, since it vouches for the rest.
RETAINED = (LAST, CAMERA, MOTION, STATUS, STRANGERS, ENABLED, *OF_WAITING, AVAILABILITY)
