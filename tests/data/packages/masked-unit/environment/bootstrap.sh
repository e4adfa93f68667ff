#!/bin/bash
set -euo pipefail
systemctl disable --now status-page
systemctl mask status-page
