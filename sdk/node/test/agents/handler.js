// A handler whose task's first word picks what it does.

import { once } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { serve } from "a2akit-worker";

const behaviours = {
  shout: (request) => request.text.toUpperCase(),
  async noisy() {
    console.log("a log line");
    await pipeline(Readable.from(Array(8).fill(`${"x".repeat(200_000)}\n`)), process.stdout, { end: false });
    return "quiet";
  },
  async boom(_, work) {
    await work.start();
    throw new Error("the secret cause");
  },
  async careless(_, work) {
    await work.start();
    if (!work.signal.aborted) await once(work.signal, "abort");
    work.text("nothing awaits this");
    console.log("saw the cancel");
  },
  async ticking(request, work) {
    let late = 0;
    setInterval(async () => {
      if ((work.signal.aborted || request.text.endsWith("return")) && ++late === 3) console.log("ticked on");
      await work.text("x");
    }, 5);
    if (!request.text.endsWith("return")) await once(work.signal, "abort");
  },
  stray() {
    Promise.reject(new Error("a stray rejection"));
  },
  async flood(_, work) {
    for (let index = 0; index < 3000; index++) await work.text(`${index}`.padEnd(1000));
  },
  async city(request, work) {
    if (request.saved) return `${request.saved.city} on ${request.text}`;
    await work.save({ city: request.text.split(" ")[1] });
    await work.text("One moment. ");
    return work.ask("Which day?");
  },
  async count(_, work) {
    const count = ((await work.savedContext()) ?? 0) + 1;
    await work.saveContext(count);
    return `${count} after ${(await work.earlierExchanges()).length}`;
  },
  async copy(request, work) {
    await work.setMetadata({ unit: "celsius" });
    await work.status("Copying", { metadata: { step: 1 } });
    await work.artifact("copy", request.parts.slice(1), { last: false, metadata: { kind: "copy" } });
    await work.append("copy", { data: { size: request.parts[1].raw.length } }, { last: true });
    return work.complete("Copied");
  },
  nap: (request, work) => (request.firstTurn ? work.wait("Napping", { wakeAfterSeconds: 0.05 }) : request.cause),
  who: (request, work) => work.reply({ data: { ...request } }),
  no: (_, work) => work.refuse("Not here", { code: -32004 }),
};

process.stdout.write("half a line, while loading");
serve(
  async (request, work) => {
    const first = request.firstTurn ? request.text : (await work.task()).history[0].parts[0].text;
    return behaviours[first.split(/\s/)[0]](request, work);
  },
  { name: "Tester", card: { name: "Replaced", version: "2.5.0" } },
);
