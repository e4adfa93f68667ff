#!/bin/bash
# Installs (inject), tests (is-active) or removes (heal) the recorder. $LIBRARY is the compiled execlog.c, in base64.
# The spool is created when a window opens or the node boots, so it never shows how a fault was injected.
set -euo pipefail
installed=/usr/local/lib/libexeclog.so
list=/etc/ld.so.preload
at_boot=/etc/tmpfiles.d/execlog.conf

case $1 in
  inject)
    base64 -d <<<"$LIBRARY" | install -D -m 644 /dev/stdin $installed
    # On another architecture, every program would print an error about the library.
    if [[ -n $(LD_PRELOAD=$installed /bin/true 2>&1) ]]; then
      rm $installed
      exit 1
    fi
    mkdir -p ${at_boot%/*}
    echo 'f /run/execlog 0622 root root' >$at_boot
    grep -qsxF $installed $list || echo $installed >>$list
    chmod 644 $list
    ;;
  is-active) grep -qsxF $installed $list ;;
  heal)
    [[ ! -e $list ]] || sed -i "\\|^$installed\$|d" $list
    [[ -s $list ]] || rm -f $list
    rm -f $installed $at_boot /run/execlog
    ;;
esac
