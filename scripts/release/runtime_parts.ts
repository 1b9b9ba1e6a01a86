/** A library that is compiled into Bun, in whole or in part. */
interface RuntimePart {
  readonly name: string;
  /** An SPDX expression. */
  readonly license: string;
  readonly source: string;
  /** Its key in Bun's `process.versions`, if it has one. */
  readonly versionKey?: string;
}

/** Bun's npm packages hold no notices, so this list is kept by hand from the LICENSE.md of this version. */
export const PARTS_OF_BUN = "1.5.0";

function part(name: string, license: string, repository: string, versionKey?: string): RuntimePart {
  return { name, license, source: `https://github.com/${repository}`, versionKey };
}

export const RUNTIME_PARTS: readonly RuntimePart[] = [
  part("WebKit", "LGPL-2.0-or-later", "oven-sh/webkit", "webkit"),
  part("BoringSSL", "Apache-2.0", "google/boringssl", "boringssl"),
  part("brotli", "MIT", "google/brotli"),
  part("c-ares", "MIT", "c-ares/c-ares", "ares"),
  part("esbuild", "MIT", "evanw/esbuild"),
  part("highway", "Apache-2.0", "google/highway"),
  part("ICU", "Unicode-3.0", "unicode-org/icu", "icu"),
  part("libarchive", "BSD-2-Clause", "libarchive/libarchive"),
  part("libbase64", "BSD-2-Clause", "aklomp/base64"),
  part("libc++abi", "Apache-2.0 WITH LLVM-exception", "llvm/llvm-project"),
  part("libdeflate", "MIT", "ebiggers/libdeflate"),
  part("libjpeg-turbo", "BSD-3-Clause AND IJG AND Zlib", "libjpeg-turbo/libjpeg-turbo"),
  part("libspng", "BSD-2-Clause", "randy408/libspng"),
  part("libuv", "MIT", "libuv/libuv"),
  part("libwebp", "BSD-3-Clause", "webmproject/libwebp"),
  part("lol-html", "BSD-3-Clause", "cloudflare/lol-html", "lolhtml"),
  part("ls-hpack", "MIT", "litespeedtech/ls-hpack"),
  part("ls-qpack", "MIT", "litespeedtech/ls-qpack"),
  part("lsquic", "MIT AND BSD-3-Clause", "litespeedtech/lsquic"),
  part("mimalloc", "MIT", "microsoft/mimalloc", "mimalloc"),
  part("picohttpparser", "MIT", "h2o/picohttpparser"),
  part("simdutf", "Apache-2.0", "simdutf/simdutf"),
  part("SQLite", "blessing", "sqlite/sqlite", "sqlite"),
  part("TigerBeetle", "Apache-2.0", "tigerbeetle/tigerbeetle"),
  part("tinycc", "LGPL-2.1-only", "tinycc/tinycc", "tinycc"),
  part("typescript-go", "Apache-2.0", "microsoft/typescript-go"),
  part("uSockets", "Apache-2.0", "uNetworking/uSockets"),
  part("uucode", "MIT", "jacobsandlund/uucode"),
  part("uWebSockets", "Apache-2.0", "uNetworking/uWebSockets"),
  part("zlib-ng", "Zlib", "zlib-ng/zlib-ng"),
  part("zstd", "BSD-3-Clause", "facebook/zstd", "zstd"),
];
