# What a node's past is drawn from. None of it may change how a service behaves.
# <1-9> becomes a number, <a|b> one of the words, and <hour> an hour that is far from now.
teams: [platform, security, network, dba, storage, observability]

changes:
  - { message: Show the time in shell history, path: /etc/profile.d/history.sh, content: "# <change>\nexport HISTTIMEFORMAT='%F %T '\n" }
  - { message: Default to vim, path: /etc/profile.d/editor.sh, content: "# <change>\nexport VISUAL=vim\n" }
  - { message: Keep colours in the pager, path: /etc/profile.d/pager.sh, content: "# <change>\nexport LESS=-FRX\n" }
  - { message: Longer scrollback in tmux, path: /etc/tmux.conf, content: "# <change>\nset -g history-limit <2-9>0000\n" }
  - { message: No mouse in vim, path: /etc/vim/vimrc.local, content: "\" <change>\nset mouse=\nset tabstop=<2|4|8>\n" }
  - { message: Retry package downloads, path: /etc/apt/apt.conf.d/80retries, content: "// <change>\nAcquire::Retries \"<2-5>\";\n" }
  - { message: Skip translated package lists, path: /etc/apt/apt.conf.d/81languages, content: "// <change>\nAcquire::Languages \"none\";\n" }
  - { message: Hold the kernel until the next window, path: /etc/apt/preferences.d/kernel-rt, content: "# <change>\nPackage: linux-image-rt-*\nPin: release *\nPin-Priority: -1\n" }
  - { message: Limit the journal's size, path: /etc/systemd/journald.conf.d/size.conf, content: "# <change>\n[Journal]\nSystemMaxUse=<2-4>G\n" }
  - { message: Keep fewer core dumps, path: /etc/systemd/coredump.conf.d/size.conf, content: "# <change>\n[Coredump]\nMaxUse=<1-9>00M\n" }
  - { message: Never suspend a server, path: /etc/systemd/sleep.conf.d/server.conf, content: "# <change>\n[Sleep]\nAllowHibernation=no\n" }
  - { message: More open files for batch users, path: /etc/security/limits.d/batch.conf, content: "# <change>\n@batch soft nofile <4096|8192|16384>\n" }
  - { message: Block unused file systems, path: /etc/modprobe.d/hardening.conf, content: "# <change>\nblacklist cramfs\nblacklist hfsplus\n" }
  - { message: Update the legal notice, path: /etc/issue.net, content: "Authorized use only. Activity is logged. (<change>)\n" }
  - { message: Record the rack position, path: /etc/site/location, content: "# <change>\nroom=<A|B|C>\nrack=<1-24>\n" }
  - { message: Change the owning cost centre, path: /etc/site/owner, content: "# <change>\nteam=<team>\ncost_centre=<4100-4900>\n" }
  - { message: Move the patch window, path: /etc/site/patch-window, content: "# <change>\nday=<Tuesday|Wednesday|Thursday>\nfrom=0<1-4>:00\n" }
  - { message: Raise the disk alert threshold, path: /etc/site/alert-thresholds, content: "# <change>\ndisk_percent=<80-92>\nload_per_cpu=<2-6>\n" }
  - { message: Rotate the inventory log, path: /etc/logrotate.d/inventory, content: "# <change>\n/var/log/inventory/*.log {\n  weekly\n  rotate <4-8>\n  compress\n  missingok\n  notifempty\n}\n" }
  - { message: Log disk use every day, path: /etc/cron.d/disk-report, content: "# <change>\n<1-58> <hour> * * * root df -Pl / | logger -t disk-report\n" }
  - { message: Log the package count every week, path: /etc/cron.d/package-report, content: "# <change>\n<1-58> <hour> * * <0-6> root dpkg-query -W | wc -l | logger -t package-report\n" }
  - { message: Add a script that lists listeners, path: /usr/local/sbin/listeners, content: "#!/bin/sh\n# <change>\nexec ss -Hltnp\n" }
  - { message: Add a script that lists large logs, path: /usr/local/sbin/large-logs, content: "#!/bin/sh\n# <change>\nexec find /var/log -xdev -type f -size +<1-9>0M\n" }
  - { message: Name the default branch, path: /etc/gitconfig, content: "# <change>\n[init]\n\tdefaultBranch = main\n" }

# Each is a title and a resolution.
tickets:
  - [Disk alert on the build host, "Old artefacts took <20-90> GB. Removed them."]
  - [Access for a new colleague, Added to the on-call group.]
  - [Remove a leaver's access, Keys revoked.]
  - [Slow dashboard in the morning, "A panel read <30-90> days of data. Its range is now one day."]
  - [Fan warning in rack <1-24>, The vendor replaced the fan.]
  - [Packet loss to the office, The carrier confirmed a fault on its side.]
  - [Renew the wiki's certificate, Renewed for a year.]
  - [Quarterly access review, "<2-9> accounts were removed."]
  - [Pager did not ring during a test, The phone was in flight mode.]
  - [Staging is out of memory, A load test had been left running.]
  - [Firmware advisory for the switches, Our version is not affected.]
  - [Mail from cron is noisy, It now goes to a folder.]
  - [Capacity forecast for next quarter, "We need <2-6> more machines. Ordered."]
  - [Brief latency alert at night, It did not recur. No cause was found.]

failed_units:
  - { name: asset-upload, description: Upload the asset inventory, says: "cannot resolve the asset database's name" }
  - { name: motd-refresh, description: Refresh the message of the day, says: the news feed did not answer }
  - { name: firmware-report, description: Report firmware versions, says: no supported controller was found }

# Each is a few lines that belong together: the program, the priority and the text.
journal:
  - [[CRON, 6, (root) CMD (cd / && run-parts --report /etc/cron.hourly)]]
  - [[systemd, 6, Starting logrotate.service - Rotate log files...], [systemd, 6, "logrotate.service: Deactivated successfully."]]
  - [[sshd, 6, "Accepted publickey for monitor from 10.10.0.250 port <32768-60999> ssh2"], [sshd, 6, "pam_unix(sshd:session): session closed for user monitor"]]
  - [[sshd, 3, "error: kex_exchange_identification: Connection closed by remote host"]]
  - [[inventory, 6, collection started], [inventory, 6, "collection ended after <2-9>.<0-9> s"]]
  - [[inventory, 4, "upload took <11-40> s; will retry"]]
  - [[disk-report, 5, "/ is <18-41>% full"]]
  - [[systemd, 6, Reloading.]]
  - [[sudo, 5, "<platform|dba|security> : PWD=/ ; USER=root ; COMMAND=/usr/bin/<uptime|journalctl -n 100|ss -ltnp|df -h>"]]

# What the inventory job logs just before the agent starts.
inventory:
  - "collected <packages|users|mounts|routes|sockets|modules|certificates>: <3-420> entries"
  - "section <cpu|memory|firmware|dmi|pci|usb> is unchanged"
  - "plugin <lldp|raid|sensors|ipmi> skipped: not applicable"
  - "queued chunk <1000-9999>"
