import { execFileSync } from "node:child_process";
import { resolve } from "node:path";

/** Builds the binary under test, unless SEALANE_BINARY names one. */
export default function build() {
  if (process.env.SEALANE_BINARY) return;
  process.env.SEALANE_BINARY = resolve("node_modules/.cache/sealane");
  execFileSync("go", ["build", "-o", process.env.SEALANE_BINARY, "../cmd/sealane"], { stdio: "inherit" });
}
