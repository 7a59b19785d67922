// Goes around the built Worker, in its own isolate. It counts what Cloudflare bills, and can make the bucket slow.
//
// GET /meter gives the counts so far. PUT /meter sets the delay. PUT /meter/KEY stores an object, uncounted.

import { env } from "cloudflare:workers";

const counts = { requests: 0, object_requests: 0, rows_read: 0, rows_written: 0, reads: 0, writes: 0, bytes_read: 0, bytes_written: 0 };
let delayMs = 0;
// When each connection is next free. Times can pass between requests, where a semaphore's promises could not.
let freeAt = [];

/** Replaces a method of the instance's class. `around` is given the original call, and its arguments. */
function wrap(instance, name, around) {
  const prototype = Object.getPrototypeOf(instance);
  const method = prototype[name];
  prototype[name] = function (...args) {
    return around(() => method.apply(this, args), ...args);
  };
}

async function delayed(call) {
  if (delayMs > 0) {
    const first = freeAt.indexOf(Math.min(...freeAt));
    freeAt[first] = Math.max(freeAt[first], Date.now()) + delayMs;
    await new Promise((resolve) => setTimeout(resolve, freeAt[first] - Date.now()));
  }
  return call();
}

const putUncounted = env.LOGS.put.bind(env.LOGS);
wrap(env.LOGS, "get", async (call) => {
  counts.reads++;
  const object = await delayed(call);
  counts.bytes_read += object?.range?.length ?? object?.size ?? 0;
  return object;
});
wrap(env.LOGS, "head", (call) => (counts.reads++, delayed(call)));
// A listing has the price of a write.
wrap(env.LOGS, "list", (call) => (counts.writes++, delayed(call)));
wrap(env.LOGS, "put", (call, _key, body) => (counts.writes++, (counts.bytes_written += body.byteLength), delayed(call)));

let isStorageWrapped = false;
function wrapStorage(storage) {
  if (isStorageWrapped) return;
  isStorageWrapped = true;
  wrap(storage, "setAlarm", (call) => (counts.rows_written++, call()));
  wrap(storage.sql, "exec", (call) => {
    const cursor = call();
    // A cursor knows its rows once its caller has gone through it.
    queueMicrotask(() => {
      counts.rows_read += cursor.rowsRead;
      counts.rows_written += cursor.rowsWritten;
    });
    return cursor;
  });
}

async function control(request, key) {
  if (key) await putUncounted(key, await request.arrayBuffer());
  else if (request.method === "PUT") {
    const settings = await request.json();
    delayMs = settings.delay_ms;
    freeAt = Array(settings.at_once).fill(0);
  }
  return Response.json(counts);
}

export const meteredWorker = (Worker) => ({
  fetch(request, env, context) {
    const route = new URL(request.url).pathname.match(/^\/meter(?:\/(.+))?$/);
    if (route) return control(request, route[1]);
    counts.requests++;
    return new Worker(context, env).fetch(request);
  },
  scheduled(event, env, context) {
    counts.requests++;
    return new Worker(context, env).scheduled(event);
  },
});

export const meteredObject = (DurableObject) =>
  class {
    constructor(state, env) {
      wrapStorage(state.storage);
      this.object = new DurableObject(state, env);
    }

    fetch(request) {
      counts.object_requests++;
      return this.object.fetch(request);
    }

    alarm() {
      counts.object_requests++;
      return this.object.alarm();
    }
  };
