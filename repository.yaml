# Lets Home Assistant take this repository's address as a store of apps.
name: eigendoor
