#!/bin/bash
echo 'Fixed the login page' >notes.txt
