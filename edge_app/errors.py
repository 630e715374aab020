"""The errors that a user can mend. Each message is one line: the file or key, the cause and the remedy."""


class BadInput(Exception):
    """A wrong call, file or setting. Commands exit with 2."""


class Fault(Exception):
    """Something failed while running, such as a camera or a disk. Commands exit with 1."""
