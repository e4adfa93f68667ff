redis-cli flushall
bash "$(dirname "$0")/../solution/solve.sh"
