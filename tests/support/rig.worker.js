// The built Worker, with the faults and delays that a test orders by `POST /rig`. Local objects all share this one isolate.

import Kerf, { Scanner as RealScanner } from "./index.js";

export { Compactor, Digest } from "./index.js";

const ORDERS = {
  /** In place of the Worker's own. */
  variables: {},
  /** What becomes of the next calls to Scanners: "throw", "garble" or a status. */
  faults: [],
  /** Each pause of a scan takes this long. */
  pauseMillis: 0,
  /** The next so many pauses last until there are new orders. */
  holds: 0,
  /** A request's signal is aborted at this pause, as when its client leaves. wrangler's proxy passes that on only for a stream. */
  leavesAt: 0,
};
let rig = { ...ORDERS };

const wait = scheduler.wait.bind(scheduler);
scheduler.wait = async (millis) => {
  if (millis > 0) return wait(millis);
  const own = rig;
  own.pauses++;
  if (own.holds > 0) {
    own.holds--;
    while (rig === own) await wait(10);
  }
  return wait(own.pauseMillis);
};

export class Scanner {
  constructor(state, env) {
    this.name = state.id.toString();
    this.real = new RealScanner(state, env);
  }

  async fetch(request) {
    const [own, fault] = [rig, rig.faults.shift()];
    const call = { name: this.name, fault };
    own.calls.push(call);
    own.mostAtOnce = Math.max(own.mostAtOnce, ++own.atOnce);
    try {
      const response = await this.real.fetch(request);
      call.status = response.status;
      // Only now, so that a retry which counted the part twice would show.
      if (fault === "throw") throw new Error("the rig broke this Scanner");
      return fault ? new Response("\xff garbage", { status: fault === "garble" ? 200 : fault }) : response;
    } finally {
      own.atOnce--;
    }
  }
}

export default {
  async fetch(request, env, context) {
    if (new URL(request.url).pathname === "/rig") {
      if (request.method === "POST") rig = { ...ORDERS, faults: [], ...(await request.json()), pauses: 0, calls: [], atOnce: 0, mostAtOnce: 0 };
      return Response.json(rig);
    }
    if (rig.leavesAt) {
      const client = new AbortController();
      request = new Request(request, { signal: client.signal });
      context.waitUntil((async (own) => {
        while (rig === own && own.pauses < own.leavesAt) await wait(10);
        client.abort();
      })(rig));
    }
    return new Kerf(context, { ...env, ...rig.variables }).fetch(request);
  },
};
