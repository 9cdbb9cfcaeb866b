# Runs the command whose words are the lines of the file $1.
while IFS= read -r word; do set -- "$@" "$word"; done < "$1"
shift
exec "$@"
