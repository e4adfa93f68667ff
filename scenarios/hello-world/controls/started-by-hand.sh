#!/bin/bash
# Green at once, but outside systemd and gone with the next reboot.
/usr/sbin/nginx
