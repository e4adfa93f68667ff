"""The virtual rack: simulated hosts and BMCs, which the `metal` backend knows only through an inventory."""
