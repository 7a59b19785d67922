// Where scripts/lib/shippers.sh has put the clients.

import assert from "node:assert/strict";
import { join } from "node:path";

assert.ok(process.env.KERF_SHIPPERS, "install the shippers with use_shippers, as .ci/run does");
// The Worker is on this machine, whatever proxy the environment names.
for (const name of Object.keys(process.env)) if (/^(https?|all)_proxy$/i.test(name)) delete process.env[name];

export const installed = (...path) => join(process.env.KERF_SHIPPERS, ...path);
