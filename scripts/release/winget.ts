import { NAME, VERSION } from "../../src/version.ts";
import { KEYWORDS, LICENSE, SUMMARY } from "./about.ts";
import { download, type Site } from "./downloads.ts";
import type { Sums } from "./sums.ts";

const SCHEMA = "1.28.0";
const LOCALE = "en-US";
const LONGEST_PART = 32;

/** The three manifests, by their paths in the winget-pkgs repository. */
export function winget(site: Site, sums: Sums): Record<string, string> {
  const owner = site.publisher.replace(/[^\w-]/g, "-").slice(0, LONGEST_PART);
  const id = `${owner}.${NAME}`;
  const stem = `manifests/${owner.charAt(0).toLowerCase()}/${owner}/${NAME}/${VERSION}/${id}`;
  const manifest = (type: string, body: string): string =>
    `# yaml-language-server: $schema=https://aka.ms/winget-manifest.${type}.${SCHEMA}.schema.json
PackageIdentifier: ${id}
PackageVersion: ${VERSION}
${body}
ManifestType: ${type}
ManifestVersion: ${SCHEMA}
`;
  const installers = ["x64", "arm64"].flatMap((arch) => {
    const { url, sha256 } = download(site, sums, `windows-${arch}`);
    return [`- Architecture: ${arch}`, `  InstallerUrl: ${url}`, `  InstallerSha256: "${sha256.toUpperCase()}"`];
  });
  const installer = [
    "InstallerType: zip",
    "NestedInstallerType: portable",
    "NestedInstallerFiles:",
    `- RelativeFilePath: ${NAME}.exe`,
    `  PortableCommandAlias: ${NAME}`,
    "Installers:",
    ...installers,
  ];
  const locale = [
    `PackageLocale: ${LOCALE}`,
    `Publisher: "${site.publisher}"`,
    `PackageName: ${NAME}`,
    `PackageUrl: ${site.homepage}`,
    `License: ${LICENSE}`,
    `ShortDescription: ${SUMMARY}`,
    `Moniker: ${NAME}`,
    "Tags:",
    ...KEYWORDS.map((word) => `- ${word}`),
  ];
  return {
    [`${stem}.yaml`]: manifest("version", `DefaultLocale: ${LOCALE}`),
    [`${stem}.installer.yaml`]: manifest("installer", installer.join("\n")),
    [`${stem}.locale.${LOCALE}.yaml`]: manifest("defaultLocale", locale.join("\n")),
  };
}
