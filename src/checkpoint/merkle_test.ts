import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import * as fc from "fast-check";
import { leafOf, MerkleTree, rootFrom } from "./merkle.ts";
import { treeHash } from "../os/hashing.ts";

/** The leaves and roots with which Certificate Transparency's implementations of RFC 6962 are tested. */
const LEAVES = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"];
const ROOTS = [
  "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
  "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
  "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
  "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
  "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
  "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
  "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
  "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
  "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
];

Deno.test("the tree has RFC 6962's known roots", () => {
  const tree = new MerkleTree(treeHash);
  const root = () => Buffer.from(tree.root(), "base64").toString("hex");
  assert.deepEqual([root(), ...LEAVES.map((leaf) => (tree.push(Buffer.from(leaf, "hex")), root()))], ROOTS);
});

/** The RFC's recursive definition. */
function reference(leaves) {
  const sha256 = (...parts) => createHash("sha256").update(Buffer.concat(parts)).digest();
  if (leaves.length === 1) return sha256(Buffer.of(0), leaves[0]);
  const split = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
  return sha256(Buffer.of(1), reference(leaves.slice(0, split)), reference(leaves.slice(split)));
}

Deno.test("a tree restored from its edge grows to the same root, and each proof fits only its own place", () => {
  const property = fc.property(fc.integer({ min: 1, max: 70 }), fc.integer({ min: 1, max: 70 }), (before, after) => {
    const leaves = Array.from({ length: before + after }, (_, at) => Buffer.from(`leaf ${at}`));
    const first = new MerkleTree(treeHash);
    for (const leaf of leaves.slice(0, before)) first.push(leaf);
    assert.equal(MerkleTree.restore(treeHash, before, first.edge.slice(1)), undefined);
    const tree = MerkleTree.restore(treeHash, before, first.edge);
    assert.ok(tree.endsIn(leaves[before - 1]) && !tree.endsIn(leaves[before]));
    for (const leaf of leaves.slice(before)) tree.push(leaf, true);
    const root = reference(leaves).toString("base64");
    assert.equal(tree.root(), root);
    assert.equal(tree.inclusions().length, after);
    for (const { index, path } of tree.inclusions()) {
      assert.equal(rootFrom(treeHash, leaves[index], { index, path }, leaves.length), root);
      assert.notEqual(rootFrom(treeHash, leaves[index], { index: index + 1, path }, leaves.length), root);
      assert.notEqual(rootFrom(treeHash, leaves[index - 1], { index, path }, leaves.length), root);
    }
  });
  fc.assert(property, { seed: 6962, numRuns: 60 });
});

Deno.test("a leaf is its line without the line end, and nothing else is dropped", () => {
  const leaf = (line) => Buffer.from(leafOf(Buffer.from(line))).toString();
  assert.deepEqual(["{}\n", "{}\r\n", "\ufeff{}", " {} \n"].map(leaf), ["{}", "{}", "{}", " {} "]);
});
