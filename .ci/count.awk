# Prints how many passed and how many failed, from the closing lines in one step's output:
# vitest's "Tests  1 failed | 2 passed (3)", and the conformance runner's "2 passed, 1 failed".
/^ *Tests +[0-9]/ || /^[0-9]+ passed, [0-9]+ failed$/ {
  for (i = 2; i <= NF; i++) {
    if ($i ~ /^passed/) passed += $(i - 1)
    if ($i ~ /^failed/) failed += $(i - 1)
  }
}
END { print passed + 0, failed + 0 }
