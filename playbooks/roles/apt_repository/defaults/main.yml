---
# Offered with whatever they depend on, and not installed.
apt_repository_packages: []
# Of all those, the ones whose names do not match this regular expression are installed after all. That
# spares a slow node the unpacking of a hundred libraries and tools. By default, every name matches.
apt_repository_install_except: "."
