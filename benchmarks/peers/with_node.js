// node with_node.js PORT STORE
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { DatabaseSync } from "node:sqlite";
import {
  localhostHostValidation,
  localhostOriginValidation,
  NodeStreamableHTTPServerTransport,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/server/validators/ajv";
import { z } from "zod";

const text = (most) => z.string().min(1).max(most);
const time = z.iso.datetime({ offset: true });
const distinct = (items) => new Set(items.map((each) => each.id)).size === items.length;
const answered = (proposal) => proposal.sources.find((each) => each.id === proposal.reply?.sourceId);

const source = z.discriminatedUnion("kind", [
  z.strictObject({
    kind: z.literal("message"),
    id: text(256),
    provider: z.literal("beeper"),
    targetId: text(256),
    accountId: text(256),
    chatId: text(256),
    messageId: text(256),
    observedAt: time,
    excerpt: z.string().max(4000),
  }),
  z.strictObject({
    kind: z.literal("life"),
    id: text(256),
    path: text(1024),
    contentHash: z.string().regex(/^[0-9a-fA-F]{64}$/),
    observedAt: time,
  }),
]);
const proposal = z
  .strictObject({
    kind: z.enum(["task", "reply"]),
    id: text(128),
    title: text(300),
    nextAction: text(2000),
    detail: z.string().max(8000).optional(),
    recommendation: z.strictObject({ section: z.enum(["focus", "optional"]), reason: z.string().optional() }).optional(),
    sources: z.array(source).max(20).refine(distinct),
    reply: z
      .strictObject({ recipientName: text(300), sourceId: text(256), context: text(8000), draft: text(16000).optional() })
      .optional(),
  })
  .refine((each) => (each.kind === "reply") === (answered(each)?.kind === "message"));
const activity = z.object({
  id: z.string(),
  proposal: z.looseObject({}),
  userState: z.enum(["available", "inProgress", "waiting", "deferred", "completed", "dismissed"]),
  userOverrides: z.record(z.string(), z.string()),
  effective: z.looseObject({}),
});
const outcome = { ok: z.literal(true), revision: z.int() };
const publishing = {
  description: "Propose tasks and replies to the owner.",
  inputSchema: z.strictObject({
    requestId: text(128),
    expectedRevision: z.int().min(0),
    activities: z.array(proposal).min(1).max(50).refine(distinct),
  }),
  outputSchema: z.object({ ...outcome, requestId: z.string(), activityIds: z.array(z.string()), receivedAt: time }),
};
const reading = {
  description: "Read the owner's activities in id order.",
  inputSchema: z.strictObject({
    activityIds: z.array(text(128)).max(50).optional(),
    cursor: z.string().optional(),
    limit: z.int().min(1).max(100).default(50),
  }),
  outputSchema: z.object({
    ...outcome,
    activities: z.array(activity),
    missingActivityIds: z.array(z.string()),
    nextCursor: z.string().nullable(),
  }),
};

const db = new DatabaseSync(process.argv[3]);
db.exec(readFileSync(new URL("tables.sql", import.meta.url), "utf8"));
const prepared = new Map();
const sql = (query) => prepared.get(query) ?? prepared.set(query, db.prepare(query)).get(query);
const known = (id) => sql("SELECT proposal FROM activities WHERE id = ?").get(id);

function anchor(proposal) {
  const { provider, targetId, accountId, chatId, messageId } = answered(proposal) ?? {};
  return JSON.stringify([proposal.kind, provider, targetId, accountId, chatId, messageId]);
}

function publish({ requestId, expectedRevision, activities }) {
  const texts = activities.map((each) => JSON.stringify(each));
  const whole = Buffer.from(expectedRevision + texts.join(""));
  if (whole.length > 262144) throw new Error("payload-too-large");
  const fingerprint = createHash("sha256").update(whole).digest("hex");
  const earlier = sql("SELECT * FROM receipts WHERE request_id = ?").get(requestId);
  if (earlier && earlier.fingerprint !== fingerprint) throw new Error("idempotency-conflict");
  if (earlier) return JSON.parse(earlier.result);
  if (sql("SELECT revision FROM workspace").get().revision !== expectedRevision) throw new Error("revision-conflict");
  const upsert = sql(
    "INSERT INTO activities (id, proposal) VALUES (?, ?) ON CONFLICT DO UPDATE SET proposal = excluded.proposal",
  );
  activities.forEach((each, index) => {
    const before = known(each.id);
    if (before && anchor(JSON.parse(before.proposal)) !== anchor(each)) throw new Error("immutable-field");
    upsert.run(each.id, texts[index]);
  });
  const activityIds = activities.map((each) => each.id);
  const receivedAt = new Date().toISOString();
  const receipt = { ok: true, requestId, revision: expectedRevision + 1, activityIds, receivedAt };
  sql("UPDATE workspace SET revision = revision + 1").run();
  sql("INSERT INTO receipts VALUES (?, ?, ?)").run(requestId, fingerprint, JSON.stringify(receipt));
  sql("INSERT INTO audit VALUES (?, 'publish_activities', ?)").run(receivedAt, JSON.stringify(activityIds));
  return receipt;
}

// Like Troth's, the audit rows of reads are saved in batches.
const unsavedReads = [];
function saveReads() {
  db.exec("BEGIN IMMEDIATE");
  for (const at of unsavedReads.splice(0)) sql("INSERT INTO audit VALUES (?, 'get_activity_context', '[]')").run(at);
  db.exec("COMMIT");
}

function read({ activityIds, cursor, limit }) {
  const { revision } = sql("SELECT revision FROM workspace").get();
  const [seen, after] = cursor ? JSON.parse(cursor) : [revision, ""];
  if (seen !== revision) throw new Error("stale-cursor");
  const among = activityIds ? `AND id IN (${activityIds.map(() => "?")})` : "";
  const query = sql(`SELECT * FROM activities WHERE id > ? ${among} ORDER BY id LIMIT ?`);
  const rows = query.all(after, ...(activityIds ?? []), limit + 1);
  const activities = rows.slice(0, limit).map((row) => {
    const [proposal, userOverrides] = [JSON.parse(row.proposal), JSON.parse(row.overrides)];
    const effective = { ...proposal, section: proposal.recommendation?.section ?? "optional", ...userOverrides };
    return { id: row.id, proposal, userState: row.state, userOverrides, effective };
  });
  const nextCursor = rows.length > limit ? JSON.stringify([revision, rows[limit - 1].id]) : null;
  const missingActivityIds = (activityIds ?? []).filter((id) => !known(id));
  if (unsavedReads.push(new Date().toISOString()) === 1) setTimeout(saveReads, 500);
  return { ok: true, revision, activities, missingActivityIds, nextCursor };
}

const tool = (begin, work) => (input) => {
  db.exec(begin);
  try {
    const structuredContent = work(input);
    db.exec("COMMIT");
    return { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent };
  } catch (error) {
    db.exec("ROLLBACK");
    throw error;
  }
};

// A stateless server is made for each request, as the SDK requires. Its costly parts are made once.
const jsonSchemaValidator = new AjvJsonSchemaValidator();
function newServer() {
  const server = new McpServer({ name: "activities", version: "1.0.0" }, { jsonSchemaValidator });
  server.registerTool("publish_activities", publishing, tool("BEGIN IMMEDIATE", publish));
  server.registerTool("get_activity_context", reading, tool("BEGIN", read));
  return server;
}

// The handler would answer the 2025 era too, but as an event stream, where every other server here sends plain JSON.
const serveModern = toNodeHandler(createMcpHandler(newServer, { legacy: "reject" }));
async function serveLegacy(request, response) {
  const server = newServer();
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
  response.on("close", () => server.close());
  await server.connect(transport);
  await transport.handleRequest(request, response);
}

const guards = [localhostHostValidation(), localhostOriginValidation()];
createServer((request, response) => {
  if (!guards.every((allows) => allows(request, response))) return;
  (request.headers["mcp-protocol-version"] >= "2026" ? serveModern : serveLegacy)(request, response);
}).listen(Number(process.argv[2]), "127.0.0.1");
