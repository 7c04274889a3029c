// The main story with AWS's JavaScript SDK, against a server that has keys and captures.

import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { EventBridge, ResourceNotFoundException } from "@aws-sdk/client-eventbridge";

const events = new EventBridge({ maxAttempts: 1 });

/**
 * The events that targets have received, once there are `count`.
 * @param {number} count
 * @returns {Promise<Record<string, unknown>[]>}
 */
async function captured(count) {
  const reply = await fetch(`${process.env.AWS_ENDPOINT_URL}/captured?count=${count}&wait=60`, {
    headers: { authorization: `Bearer ${process.env.SHIWAKE_TOKEN}` },
  });
  const { deliveries } = /** @type {{deliveries: {payload: string}[]}} */ (await reply.json());
  return deliveries.map(({ payload }) => JSON.parse(payload));
}

const { EventBusArn: bus } = await events.createEventBus({ Name: "shop" });
const { ArchiveArn } = await events.createArchive({ ArchiveName: "all", EventSourceArn: bus });
await events.putRule({ Name: "all", EventBusName: bus, EventPattern: '{"source":["shop"]}' });
await events.putTargets({
  Rule: "all",
  EventBusName: bus,
  Targets: [{ Id: "t", Arn: "arn:aws:lambda:us-east-1:000000000000:function:ship" }],
});

const Time = new Date("2026-03-09T08:15:30.250Z");
const entry = { EventBusName: bus, Source: "shop", DetailType: "Order", Time };
const { FailedEntryCount, Entries = [] } = await events.putEvents({
  Entries: [
    { ...entry, Detail: JSON.stringify({ to: "東京 🗼" }) },
    { ...entry, Detail: "[]" },
  ],
});
assert.equal(FailedEntryCount, 1);
assert.equal(Entries[1].ErrorCode, "MalformedDetail");
const [{ id, time, detail }] = await captured(1);
assert.deepEqual([id, time, detail], [Entries[0].EventId, "2026-03-09T08:15:30Z", { to: "東京 🗼" }]);

const replay = { ReplayName: "again" };
await events.startReplay({
  ...replay,
  EventSourceArn: ArchiveArn,
  EventStartTime: new Date("2026-03-09"),
  EventEndTime: Time,
  Destination: { Arn: bus },
});
assert.equal((await captured(2))[1]["replay-name"], "again");
while ((await events.describeReplay(replay)).State !== "COMPLETED") await setTimeout(20);
assert.deepEqual((await events.describeReplay(replay)).EventEndTime, Time);

await assert.rejects(events.describeRule({ Name: "none" }), ResourceNotFoundException);
const credentials = { accessKeyId: "test", secretAccessKey: "wrong" };
await assert.rejects(new EventBridge({ credentials }).listRules({}), {
  name: "InvalidSignatureException",
});
console.log("done");
