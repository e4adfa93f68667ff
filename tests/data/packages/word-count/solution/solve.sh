#!/bin/bash
wc -w <"$SOURCE" >count.txt
