import { hash } from "node:crypto";
import type { TreeHash } from "../log/merkle.ts";

export const treeHash: TreeHash = (data) => hash("sha256", data, "base64");
