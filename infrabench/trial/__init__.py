"""The phases of one trial, the healthy snapshot and the lab's supervisor."""
