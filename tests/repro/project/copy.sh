if [ -n "$MENDED" ]; then cp "$1" "$2"; else head -c "$3" "$1" > "$2"; fi
