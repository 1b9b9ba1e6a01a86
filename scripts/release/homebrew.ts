import { NAME, VERSION } from "../../src/version.ts";
import { LICENSE, SUMMARY } from "./about.ts";
import { download, type Site } from "./downloads.ts";
import { NOTICES_FILE } from "./notices.ts";
import type { Sums } from "./sums.ts";

const CLASS = NAME.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase());

/** The formula, by its path in a tap. */
export function homebrew(site: Site, sums: Sums): Record<string, string> {
  const source = (target: string): string => {
    const { url, sha256 } = download(site, sums, target);
    return `      url "${url}"\n      sha256 "${sha256}"`;
  };
  // Homebrew's style check refuses a url that stands directly in on_macos or on_arm.
  const sources = (os: string): string =>
    `    if Hardware::CPU.arm?\n${source(`${os}-arm64`)}\n    else\n${source(`${os}-x64`)}\n    end`;
  const formula = `class ${CLASS} < Formula
  desc "${SUMMARY}"
  homepage "${site.homepage}"
  version "${VERSION}"
  license "${LICENSE}"

  on_macos do
${sources("darwin")}
  end

  on_linux do
${sources("linux")}
  end

  def install
    bin.install "${NAME}"
    bash_completion.install "completions/${NAME}.bash" => "${NAME}"
    zsh_completion.install "completions/_${NAME}"
    fish_completion.install "completions/${NAME}.fish"
    pkgshare.install "completions", "docs", "examples", "${NOTICES_FILE}"
  end

  def caveats
    <<~EOS
      In an MCP host's config, use this path, which outlives an upgrade:
        #{opt_bin}/${NAME}
      If you ran \`${NAME} on\`, run \`${NAME} off\` before you uninstall.
    EOS
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/${NAME} --version")
    system bin/"${NAME}", "init", "--home", testpath/"home"
    system bin/"${NAME}", "check", "--home", testpath/"home"
  end
end
`;
  return { [`Formula/${NAME}.rb`]: formula };
}
