import assert from "node:assert/strict";

const NOW = 1_800_000_000_000;

export function storedRequest(more = {}) {
  return {
    requestId: `warlog-mcp-${crypto.randomUUID().replaceAll("-", "")}`,
    nonce: crypto.randomUUID(),
    tenant: "acme",
    server: "files'; DROP TABLE requests; --",
    tool: "büro\u0000",
    action: "user.disable",
    digest: "a".repeat(64),
    mapping: "b".repeat(64),
    requestedAt: NOW,
    expiresAt: NOW + 1000,
    level: "senior",
    quorum: 1,
    signers: [{ id: "lead@example.com", key: "AAAA", mayApprove: true }],
    ...more,
  };
}

const YES = { decision: { verdict: "approve" }, signature: "one" };
const NO = { decision: { verdict: "deny", reason: "No." }, signature: "two" };
const plain = (posted) => posted.map(({ request, votes }) => ({ request, votes }));

/**
 * What every `ApprovalStore` must do. `withStores` runs a body with two handles on one empty store: a proxy's, then an
 * approver's. `test` registers one test.
 */
export function storeSuite(name, withStores, test = Deno.test) {
  const check = (title, body) => test(`${name}: ${title}`, () => withStores(body));

  check("an empty store has nothing, and takes no vote", async (proxy, approver) => {
    assert.deepEqual(await proxy.due(NOW), []);
    assert.deepEqual(await approver.open(NOW), []);
    assert.equal(await approver.argumentsText(crypto.randomUUID()), undefined);
    assert.equal(await approver.vote(crypto.randomUUID(), YES), false);
  });

  check("approvers see requests whole, oldest first", async (proxy, approver) => {
    const [late, early] = [storedRequest({ requestedAt: NOW + 1 }), storedRequest()];
    await proxy.post(late, "late\n");
    await proxy.post(early, "early\n");
    assert.deepEqual(plain(await approver.open(NOW)), [{ request: early, votes: [] }, { request: late, votes: [] }]);
    assert.equal(await approver.argumentsText(late.nonce), "late\n");
  });

  check("a request is due once it has a vote or has expired", async (proxy, approver) => {
    const [voted, idle] = [storedRequest(), storedRequest({ requestedAt: NOW + 1 })];
    for (const request of [voted, idle]) await proxy.post(request, "sheet");
    assert.deepEqual(await proxy.due(NOW), []);
    for (const vote of [YES, NO, YES]) assert.equal(await approver.vote(voted.nonce, vote), true);
    assert.deepEqual(plain(await proxy.due(NOW)), [{ request: voted, votes: [YES, NO] }]);
    assert.equal((await proxy.due(NOW + 1000)).length, 2);
  });

  check("posting again mends a request and keeps its votes", async (proxy, approver) => {
    const request = storedRequest();
    await proxy.post(request, "old");
    await approver.vote(request.nonce, YES);
    await approver.wipe(request.nonce);
    await proxy.post(request, "new");
    assert.equal(await approver.argumentsText(request.nonce), "new");
    assert.deepEqual(plain(await approver.open(NOW)), [{ request, votes: [YES] }]);
  });

  check("a new request with the same id replaces the old one and its votes", async (proxy, approver) => {
    const old = storedRequest();
    const next = storedRequest({ requestId: old.requestId });
    await proxy.post(old, "old");
    await approver.vote(old.nonce, YES);
    await proxy.post(next, "next");
    assert.deepEqual(plain(await approver.open(NOW)), [{ request: next, votes: [] }]);
    assert.equal(await approver.argumentsText(old.nonce), undefined);
    assert.deepEqual(await proxy.due(NOW), []);
  });

  check("wiping or expiry takes the arguments, and leaves the votes for the proxy", async (proxy, approver) => {
    const [denied, expired] = [storedRequest({ expiresAt: NOW + 5000 }), storedRequest({ requestedAt: NOW + 1 })];
    for (const request of [denied, expired]) await proxy.post(request, "sheet");
    await approver.vote(denied.nonce, NO);
    await approver.wipe(denied.nonce);
    assert.deepEqual(await approver.open(NOW + 1000), []);
    for (const { nonce } of [denied, expired]) assert.equal(await approver.argumentsText(nonce), undefined);
    assert.deepEqual(plain(await proxy.due(NOW + 1000)), [{ request: denied, votes: [NO] }, {
      request: expired,
      votes: [],
    }]);
  });

  check("a removed request is gone whole", async (proxy, approver) => {
    const request = storedRequest();
    await proxy.post(request, "sheet");
    await approver.vote(request.nonce, YES);
    await proxy.remove(request.nonce);
    assert.equal(await approver.vote(request.nonce, NO), false);
    await proxy.post(request, "sheet");
    assert.deepEqual(plain(await approver.open(NOW)), [{ request, votes: [] }]);
  });

  check("an entry that is no request is passed over", async (proxy, approver) => {
    await proxy.post(storedRequest({ digest: "\u001b[2J" }), "sheet");
    assert.deepEqual(await approver.open(NOW), []);
  });
}
