// Finds the binary. Each platform's is in an optional package, and npm installs the one that fits.

/** @returns {string} The path of the a2akit binary. */
exports.binaryPath = function binaryPath() {
  const name = `a2akit-cli-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/${process.platform === "win32" ? "a2akit.exe" : "a2akit"}`);
  } catch (cause) {
    const why = "Either optional dependencies were left out, or a2akit has no build for this platform";
    throw new Error(`the package ${name}, which holds the a2akit binary, is not installed. ${why}`, { cause });
  }
};
