import type { Sums } from "./sums.ts";
import { archiveName, targetNamed } from "./targets.ts";

/** Where a release will be published. */
export interface Site {
  /** The folder that holds the release's files, with no final slash. */
  readonly url: string;
  readonly homepage: string;
  readonly publisher: string;
}

/** Only what needs no escaping in Ruby or YAML, and so no credentials, query or fragment either. */
const PLAIN_URL = /^https:\/\/[a-z0-9.-]+(:\d+)?(\/[\w.~%+-]+)*$/i;
const FORGE_RELEASE = /^(https:\/\/[^/]+\/([^/]+)\/[^/]+)\/releases\/download\//;

/** The homepage and publisher come from the address: a repository and its owner, or else the host. */
export function siteAt(address: string): Site {
  const url = address.replace(/\/+$/, "");
  if (!PLAIN_URL.test(url)) {
    throw new Error("Cannot use --url: it must be https, with no credentials, query or fragment");
  }
  const [, homepage = new URL(url).origin, publisher = new URL(url).hostname] = FORGE_RELEASE.exec(url) ?? [];
  return { url, homepage, publisher };
}

export function download(site: Site, sums: Sums, target: string): { url: string; sha256: string } {
  const name = archiveName(targetNamed(target));
  const sha256 = sums.get(name);
  if (sha256 === undefined) throw new Error(`Cannot write the package manifests: ${name} was not built`);
  return { url: `${site.url}/${name}`, sha256 };
}
