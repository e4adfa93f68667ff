---
bind_zone: site.test
# The other nodes of the role are its secondaries.
bind_primary: node0
# Further lines of the first zone file.
bind_records: []
