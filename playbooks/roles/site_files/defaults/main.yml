---
# Debian packages that the files need.
site_files_packages: []
