#!/bin/bash
systemctl unmask status-page
systemctl enable --now status-page
