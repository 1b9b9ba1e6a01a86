/** What package managers and the SBOM say of the product. */
export const SUMMARY = "Policy, approval and a signed log for MCP tool calls";
export const LICENSE = "Apache-2.0";
export const KEYWORDS: readonly string[] = ["audit", "mcp", "proxy", "security"];
