"""From labelled pictures to class vectors, with the checks that the laptop and the device share."""
