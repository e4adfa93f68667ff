#!/bin/bash
echo "one two three four five" >text.txt
