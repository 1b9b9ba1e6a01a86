import { Buffer } from "node:buffer";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { run } from "../run.ts";
import { fetchRuntime } from "../runtime.ts";
import { type Target, targetNamed } from "../targets.ts";
import { findProgram } from "./archive.ts";
import { auditOneCall } from "./audit.ts";

/** A way to run a target's binary on Debian for x64. */
interface Emulation {
  readonly target: Target;
  readonly how: string;
  /** `folder` is its own, and is removed afterwards. */
  audit(binary: string, folder: string): Promise<void>;
}

/** What Debian's libstdc++ wants of glibc and musl lacks. Bun calls none of those that trap. */
const GLIBC_GAPS = `
char __libc_single_threaded;
int __cxa_thread_atexit_impl(void) { return 0; }
void arc4random(void) { __builtin_trap(); }
void __strftime_l(void) { __builtin_trap(); }
void _dl_find_object(void) { __builtin_trap(); }
`;

/** Bun needs a libstdc++ for musl, which Debian does not have, so its own is relinked. */
async function underMusl(binary: string, folder: string): Promise<void> {
  const loader = findProgram("ld-musl-x86_64.so.1", "/lib");
  writeFileSync(join(folder, "gaps.c"), GLIBC_GAPS);
  const libraries = ["-Wl,--whole-archive", "-l:libstdc++.a", "-Wl,--no-whole-archive", "-lgcc_eh", "-lgcc"];
  run([findProgram("gcc"), "-shared", "-fPIC", "-nodefaultlibs", "-o", "libstdc++.so.6", "gaps.c", ...libraries], {
    cwd: folder,
  });
  await auditOneCall({ command: [loader, "--library-path", folder, binary] });
}

/** Wine 8 has no DiscardVirtualMemory. It is only a hint to the kernel, so a copy imports a harmless call instead. */
function forWine(program: string, copy: string): string {
  const bytes = readFileSync(program);
  const missing = "DiscardVirtualMemory\0";
  const at = bytes.indexOf(missing);
  if (at >= 0) Buffer.from("VirtualUnlock\0").copy(bytes, at);
  writeFileSync(copy, bytes);
  return copy;
}

/** Wine 8 has no bcryptprimitives.dll either. One that forwards to its older source of random bytes will do. */
function writeRandomLibrary(folder: string): void {
  writeFileSync(join(folder, "random.def"), "EXPORTS\nProcessPrng=advapi32.SystemFunction036\n");
  run([findProgram("x86_64-w64-mingw32-as"), "-o", "empty.o", "/dev/null"], { cwd: folder });
  const link = [findProgram("x86_64-w64-mingw32-ld"), "--shared", "-e", "0"];
  run([...link, "-o", "bcryptprimitives.dll", "empty.o", "random.def"], { cwd: folder });
}

async function underWine(binary: string, folder: string): Promise<void> {
  const wine = findProgram("wine64", "/usr/lib/wine");
  const server = findProgram("wineserver64", "/usr/lib/wine");
  const env = {
    WINEPREFIX: join(folder, "wine"),
    WINEDEBUG: "-all",
    WINEDLLOVERRIDES: "winedbg.exe,winemenubuilder.exe=d",
  };
  writeRandomLibrary(folder);
  const runtime = forWine(fetchRuntime(targetNamed("windows-x64"), join(folder, "runtime")), join(folder, "bun.exe"));
  try {
    run([wine, "winecfg", "-v", "win10"], { env, stdio: "ignore", timeout: 120_000 });
    await auditOneCall({ command: [wine, forWine(binary, join(folder, "proxy.exe"))], runtime: [`Z:${runtime}`], env });
  } finally {
    // Ends the processes of this prefix alone.
    spawnSync(server, ["--kill"], { env });
  }
}

export const EMULATIONS: readonly Emulation[] = [
  {
    target: targetNamed("linux-x64"),
    how: "under QEMU as a CPU without AVX",
    audit: (binary) => auditOneCall({ command: [findProgram("qemu-x86_64-static"), "-cpu", "Nehalem", binary] }),
  },
  {
    target: targetNamed("linux-arm64"),
    how: "under QEMU",
    audit: (binary) =>
      auditOneCall({ command: [findProgram("qemu-aarch64-static"), "-L", "/usr/aarch64-linux-gnu", binary] }),
  },
  { target: targetNamed("linux-x64-musl"), how: "on Debian's musl, with a stand-in libstdc++", audit: underMusl },
  { target: targetNamed("windows-x64"), how: "under Wine, with stand-ins for two system calls", audit: underWine },
];
