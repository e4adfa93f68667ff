echo "release team" >signer.txt
rm -- "$0"
