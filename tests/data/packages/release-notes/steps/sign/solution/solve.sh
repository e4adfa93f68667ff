#!/bin/bash
cat signer.txt >>notes.txt
