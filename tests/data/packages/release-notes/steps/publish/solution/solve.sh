#!/bin/bash
cp notes.txt published.txt
