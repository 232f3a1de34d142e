#!/usr/bin/env bash
# Rustdoc with JSON output, which is unstable. It is unlocked here and not for all of cargo, since
# build scripts watch RUSTC_BOOTSTRAP and every dependency would be built again.
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json --cap-lints allow
