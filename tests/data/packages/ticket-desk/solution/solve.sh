#!/bin/bash
grep -q '9 to 5' hours.txt && curl -s -o ticket.txt http://desk:8000/ticket.txt
