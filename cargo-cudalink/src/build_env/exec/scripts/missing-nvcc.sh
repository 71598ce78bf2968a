# Stands where nvcc would be, so that cudalink learns that a build script wants it.
# shellcheck shell=sh
echo toolkit >>"${CUDALINK_EXEC_NOTES:-/dev/null}"
echo "nvcc is not installed yet" >&2
exit 127
