#!/bin/sh
# Removes from the image's packages what Wordkin never loads. It must run in the layer that installed them.
set -eu
cd /opt/wordkin/lib/python3*/site-packages

# C++ headers, and the packages' own tests.
rm -rf torch/include torch/test torch/share torch/lib/*test*.so pyarrow/include pyarrow/src
find torch/bin -type f ! -name torch_shm_manager -delete
rm -rf pyarrow/tests numba/tests numba/cuda/tests
find . -type d -name tests \( -path './numpy/*' -o -path './sympy/*' -o -path './networkx/*' \) -prune -exec rm -r {} +

# Arrow Flight, and all of Plotly but the script that the explorer serves.
rm -f pyarrow/*flight*
if [ -d plotly ]; then
    find plotly -type f ! -path plotly/__init__.py ! -name plotly.min.js -delete
fi
